"""The object that a probe is handed."""

from forkprobe.probing import consumer
from forkprobe.probing.configuration import Configuration
from forkprobe.probing.core import TrialCore
from forkprobe.probing.session import NoContact as NoContact
from forkprobe.probing.session import Stalled as Stalled
from forkprobe.probing.topics import Approvals, Hooks, Operations, Workers


class Trial(TrialCore):
    """One run of a probe. It plays a script, takes observations, and offers its other methods by topic."""

    @property
    def workers(self) -> Workers:
        """The script's workers: how to launch them, and why one did not start."""
        return Workers(self)

    @property
    def operations(self) -> Operations:
        """Tool calls for workers to attempt."""
        return Operations(self)

    @property
    def approvals(self) -> Approvals:
        """The lane's approver, and the requests that reach it."""
        return Approvals(self)

    @property
    def hooks(self) -> Hooks:
        """The lane's hooks."""
        return Hooks(self)

    @property
    def configuration(self) -> Configuration:
        """What the build was given, and what it says that it loaded."""
        return Configuration(self)

    def require_consumer(self) -> None:
        """Have the run produce what the lane's consumer reads, and nothing more."""
        consumer.require_consumer(self)

    async def consume(self) -> consumer.ConsumerAnswer:
        """Give the run to the lane's consumer. Call it after `end`, within `running`."""
        return await consumer.consume(self)
