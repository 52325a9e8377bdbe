"""The order in which one target's trials are started, and how many at once."""

from dataclasses import dataclass
from types import SimpleNamespace

from forkprobe.engine.execution import spare_nodes
from forkprobe.engine.order import in_starting_order
from forkprobe.lane.load import load_lane
from support import write_lane


@dataclass(frozen=True)
class Trial:
    name: str
    shares: str | None = None
    slow: bool = False
    cases: bool = False

    def iter_markers(self, _):
        yield SimpleNamespace(kwargs=vars(self))


def test_the_longest_start_first_and_waiting_ones_are_spread_among_the_short():
    short = [Trial(f"short{n}", cases=True) for n in range(3)]
    waiting = [Trial(f"waiting{n}", slow=True, cases=True) for n in range(4)]
    given = [*short, *waiting, Trial("long", slow=True), Trial("shared", shares="a")]
    assert [trial.name for trial in in_starting_order(given)] == [
        *("shared", "long", "waiting0", "waiting1"),
        *("short0", "waiting2", "waiting3", "short1", "short2"),
    ]


def test_fewer_run_at_once_if_every_lane_has_many_agent_types(tmp_path):
    files = {f"project/.claude/agents/type{n}.md": "" for n in range(10)}
    many, few = load_lane(write_lane(tmp_path / "a", files=files)), load_lane(write_lane(tmp_path / "b"))
    assert (spare_nodes([many]), spare_nodes([many, few])) == (1, 2)
