"""A recording's files are packed line by line, and still come out whole and blanked."""

from types import SimpleNamespace

import pytest

from forkprobe.engine.packing import pack_recording
from forkprobe.evidence.recording import Recording
from forkprobe.lane.secrets import REDACTED


@pytest.mark.parametrize("secret", ["one-line-secret", "first-half\nsecond-half"])
def test_a_secret_is_blanked_and_all_else_is_kept(secret):
    text = f"caf\u00e9\r\n\nkey: {secret}\nno line end"
    recording = Recording(output=bytearray(text.encode()), attachments={"screen.txt": text, "empty.txt": ""})
    files = pack_recording(SimpleNamespace(recording=recording, files=SimpleNamespace(secrets={secret})))
    assert files == dict.fromkeys(("output.txt", "screen.txt"), text.replace(secret, REDACTED).encode())
