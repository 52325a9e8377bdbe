"""Reads what a job's `actions/checkout` step leaves out of the repository."""

import re
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.workflow import Step


def own_checkout(step: Step) -> Step | None:
    """The earlier step that checks out the workflow's own repository."""
    checkouts = (s for s in step.earlier if s.get("uses").startswith("actions/checkout"))
    return next(
        (s for s in checkouts if s.get("with", "repository") in ("", "${{ github.repository }}")), None
    )


def read_checkout(launch: Launch, step: Step, root: Path | None) -> None:
    """Note the parts of the repository that the job lacks when this step starts."""
    if not (checkout := own_checkout(step)):
        return
    scripts = " ".join(s.get("run") for s in (*step.earlier, step))
    listed = [line.strip() for line in checkout.get("with", "sparse-checkout").splitlines() if line.strip()]
    if listed and "sparse-checkout" not in scripts:
        is_cone = checkout.get("with", "sparse-checkout-cone-mode").lower() != "false"
        launch.sparse = ["/*", "!/*/", *(f"/{name.strip('/')}/" for name in listed)] if is_cone else listed
    is_fetched = checkout.get("with", "submodules").lower() in ("true", "recursive") or "submodule" in scripts
    if root and not is_fetched and (root / ".gitmodules").is_file():
        others = {s.get("with", "path").strip("/") for s in step.earlier}
        paths = re.findall(r"(?m)^\s*path\s*=\s*(.*?)\s*$", read_text(root / ".gitmodules"))
        launch.submodules = [path for path in paths if path not in others]
    launch.has_history = checkout.get("with", "fetch-depth") not in ("", "1") or "git fetch" in scripts
    launch.left_out += [*launch.sparse, *launch.submodules, *(["history"] if launch.has_history else [])]
    if ref := checkout.get("with", "ref"):
        launch.not_probed.append(
            f"The job checks out `{ref:.60}`. What was probed is the project as it is here."
        )
