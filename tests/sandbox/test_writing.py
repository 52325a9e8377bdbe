"""A probe writes files while workers read them."""

import sys

from forkprobe.sandbox.files import Sandbox


def test_a_file_is_whole_at_every_step_of_its_rewriting(tmp_path):
    sandbox = Sandbox(tmp_path)
    path, seen = sandbox.write("workspace/notes", "one\n"), set()

    sys.setprofile(lambda *_: seen.add(path.read_text() if path.exists() else None))
    try:
        sandbox.write(path, "two\n", append=True)
    finally:
        sys.setprofile(None)
    assert seen == {"one\n", "one\ntwo\n"}
