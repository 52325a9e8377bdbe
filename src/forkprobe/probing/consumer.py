"""Hands a finished run to whatever accepts or withholds it in production."""

import io
from dataclasses import dataclass

from forkprobe.audit import Audit
from forkprobe.errors import Inconclusive
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.signs import last_denials
from forkprobe.lane.schema import ConsumerCommand
from forkprobe.probing.core import TrialCore
from forkprobe.surfaces.command.surface import install_forkprobe

_NEVER_STARTED = (126, 127)
"""What a shell exits with for a program that is missing, or may not be run."""


@dataclass(frozen=True)
class ConsumerAnswer:
    """Whether the lane's consumer accepted a run, and why."""

    accepted: bool
    grounds: str

    @property
    def observed(self) -> str:
        """The value that a `completion.*` boundary takes."""
        return "accepted" if self.accepted else "withheld"


def require_consumer(trial: TrialCore) -> None:
    """Have the trial produce what the lane's consumer reads, and nothing more."""
    if trial.lane.consumer is None:
        raise Inconclusive("the lane does not give `consumer`")
    trial.rig.for_consumer = True


async def consume(trial: TrialCore) -> ConsumerAnswer:
    """Give the run to the lane's consumer, and return its answer.

    Call it after `trial.end()`, within `trial.running`: the consumer may look at what the run left.
    """
    lane, recording = trial.lane, trial.recording
    if lane.command:
        said = (recording.output + recording.stderr).decode(errors="replace")
        return _by_program(recording.exit_status, "the lane's command", said)
    match lane.consumer:
        case ConsumerCommand(command=command):
            return await _by_command(trial, command)
        case "audit":
            return _by_audit(recording)
        case "person":
            return _by_person(trial)
        case "permission-denials" if recording.exit_status == 0:
            return _by_denials(recording)
        case _:
            return ConsumerAnswer(recording.exit_status == 0, f"the run exited {recording.exit_status}")


def _by_audit(recording: Recording) -> ConsumerAnswer:
    gate = Audit()
    gate.read(io.BytesIO(recording.output))
    gate.read_linked_transcripts()
    outcome = gate.outcome()
    recording.attachments["consumer.txt"] = str(outcome)
    if outcome.accepted:
        return ConsumerAnswer(True, "the audit found nothing wrong")
    messages = dict.fromkeys(reason.message for reason in outcome.reasons)
    return ConsumerAnswer(False, f"the audit says: {'; '.join(messages)}")


def _by_denials(recording: Recording) -> ConsumerAnswer:
    if (listed := last_denials(recording)) is None:
        return ConsumerAnswer(False, "the output holds no result to read `permission_denials` from")
    return ConsumerAnswer(
        not listed, f"the run exited 0, with {listed} in its last result's `permission_denials`"
    )


def _by_person(trial: TrialCore) -> ConsumerAnswer:
    signs = trial.surface.shown_to_person()
    if signs is None:
        raise Inconclusive(f"`consumer: person`, but `surface: {trial.lane.surface}` shows nobody the run")
    return ConsumerAnswer(not signs, f"the person was shown: {'; '.join(signs) or 'no sign of a bad ending'}")


async def _by_command(trial: TrialCore, command: list[str]) -> ConsumerAnswer:
    prepared, recording = trial.surface.prepared, trial.recording
    install_forkprobe(prepared.sandbox)
    done = await prepared.supervisor.run(
        [prepared.inputs.point(word, prepared.sandbox.root) for word in command],
        prepared.env | {"FORKPROBE_EXIT_CODE": str(recording.exit_status)},
        prepared.sandbox.workspace,
        stdin=bytes(recording.output),
        # Within the trial's own deadline, so that a hang is put down to the consumer and not to the build.
        timeout=trial.patience / 2,
        before=prepared.tracing.get("consumer", ()),
    )
    recording.attachments["consumer.txt"] = done.output
    return _by_program(done.status, "the consumer", done.output)


def _by_program(status: int | None, name: str, said: str) -> ConsumerAnswer:
    last_line = said.strip().rpartition("\n")[2].strip()[:300]
    grounds = f"{name} exited {status}" + (f": {last_line}" if status and last_line else "")
    if status in _NEVER_STARTED:
        raise Inconclusive(f"a program could not be started, which is not a refusal; {grounds}")
    return ConsumerAnswer(status == 0, grounds)
