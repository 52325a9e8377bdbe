"""What a lane keeps of its job, so that a stored run is judged without the workflow file."""

from pydantic import BaseModel, ConfigDict

NO_CHECKOUT = ["!/*"]
"""The `sparse` of a job that checks nothing out."""


class JobFacts(BaseModel):
    """What was read from a lane's job, besides the values that went into the lane's own keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    user_settings: str | None = None
    """JSON that the action merges into ~/.claude/settings.json."""
    action: str | None = None
    """The step's `uses`, which decides the build."""
    digest: str = ""
    """Of the parts of the step that bear on the launch, but that no trial is given."""
    sparse: list[str] = []
    """The patterns of a sparse checkout, as git writes them."""
    submodules: list[str] = []
    """The submodules that the job does not fetch."""
    has_history: bool = False
    """Whether the job fetches more than one commit."""
    gaps: list[str] = []
    """Why the launch is not known, each with the mend. Any of them holds the lane."""
    ungated: str | None = None
    """Why the job lacks the lane's `consumer`, with the mend."""
    not_probed: list[str] = []
