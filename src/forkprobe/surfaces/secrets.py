"""Finds the secrets that an application hands to the build, which the lane's files do not show."""

import json

from forkprobe.lane.secrets import secrets_in_arguments, secrets_in_json
from forkprobe.surfaces.base import PreparedTrial


def note_secrets(prepared: PreparedTrial) -> None:
    """Add the secrets in the loaded settings and the build's arguments to the recording, as the trial ends.

    An SDK passes its MCP servers, with their tokens, as an argument.
    """
    recording = prepared.recording
    recording.secrets |= secrets_in_json(json.dumps(recording.settings))
    for invocation in prepared.sandbox.invocations():
        recording.secrets |= secrets_in_arguments(invocation)
