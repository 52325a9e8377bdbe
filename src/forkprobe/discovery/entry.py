"""What was learnt about one way of running Claude Code."""

from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.lane.surfaces import SurfaceName


@dataclass
class EntryPoint:
    """What a lane is drafted from. None means that the repository does not say."""

    name: str
    source: Path
    line: int | None = None
    surface: SurfaceName = "print"
    folder: Path | None = None
    """Where it runs, if not at the repository's root."""
    user_config: Path | None = None
    watch: list[Path] = field(default_factory=list)
    """Files besides `source` that the launch is written in."""
    job: str | None = None
    """`JOB` or `JOB/STEP` in `source`, if the lane reads its launch from there."""
    job_values: dict[str, str | None] = field(default_factory=dict)
    """What the job's launch depends on, each with the workflow's default if it has one."""
    version: str | None = None
    """A release that this entry point itself asks for."""
    permission_mode: str | None = None
    output_format: str | None = None
    prompt: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    command: list[str | Path] = field(default_factory=list)
    factory: tuple[Path, str] | None = None
    """The file and function that give an SDK application's options."""
    sdk_read: str | None = None
    sdk_prompt: str | None = None
    approver: str | None = None
    consumer: str | None = None
    needs_node_modules: bool = False
    notes: list[str] = field(default_factory=list)
    """Where the lane may differ from production, for its owner to settle."""
