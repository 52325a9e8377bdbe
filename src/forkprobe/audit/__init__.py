"""The production gate: did every worker of a real run finish, with nothing denied and nothing lost?"""

from forkprobe.audit.gate import Audit
from forkprobe.audit.outcome import Outcome, Reason

__all__ = ["Audit", "Outcome", "Reason"]
