"""An application that a person drives. No lane names it: `forkprobe attend` puts it in the lane's place."""

from forkprobe.surfaces.attended.operator import Operator
from forkprobe.surfaces.attended.surface import ENTRYPOINTS, Attended

__all__ = ["ENTRYPOINTS", "Attended", "Operator"]
