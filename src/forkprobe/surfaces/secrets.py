"""Finds the secrets that an application hands to the build, which the lane's files do not show."""

import json

from forkprobe.lane.secrets import secrets_in_arguments, secrets_in_json
from forkprobe.surfaces.base import Stage


def note_secrets(stage: Stage) -> None:
    """Call it as the trial ends. An SDK passes its MCP servers, with their tokens, as an argument."""
    recording = stage.recording
    recording.secrets |= secrets_in_json(json.dumps(recording.settings))
    for invocation in stage.sandbox.invocations():
        recording.secrets |= secrets_in_arguments(invocation)
