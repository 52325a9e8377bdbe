import pytest

from forkprobe.errors import InputError
from forkprobe.lane.document import read_document

CLEAN = "version: 2.1.302\nprompt: |\n  Review\n  café\nenv:\n  A: 1\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
MERGE_BOMB = "a0: &a0 {x: y}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12)
)
REFUSALS = {
    "empty": ("", 1, "expected a lane"),
    "list": ("- version: 1", 1, "expected a lane"),
    "tab": ("env:\n\tA: 1", 2, "does not allow a tab"),
    "no-break space": ("a:\xa0b\nc: d", 1, "no-break"),
    "placeholder alone": ("a: b\ncreates: {id}", 2, "put quotes around"),
    "placeholder first": ("a: b\npath: {workspace}/x", 2, "put quotes around"),
    "placeholder in braces": ("a: b\nc: {creates: ok-{id}}", 2, "put quotes around"),
    "open quote": ("a: 'b\nc: d", 2, "quoted scalar from line 1"),
    "two documents": ("a: b\n---\na: c", 2, "second YAML document"),
    "alias bomb": (BOMB, 1, "once aliases are expanded"),
    "merge bomb": (MERGE_BOMB, 1, "once aliases are expanded"),
    "long text bomb": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 60}]", 1, "characters once aliases"),
    "recursive alias": ("a: b\nc: &c [*c]", 2, "alias of itself"),
    "recursive merge": ("a: b\nc: &c {<<: *c}", 2, "alias of itself"),
    "deep": ("a: b\nc: " + "[" * 40 + "]" * 40, 2, "levels deep"),
    "deeper than the stack": ("a: b\nc:\n" + "- " * 5000, 3, "levels deep"),
    "tag": ("a: !!python/name:os.getcwd", 1, "YAML tag"),
    "control character": ("a: b\nc: \x1b", 2, "U+001B"),
    "bad escape": ('a: b\nc: "\\UFFFFFFFF"', 2, "names no character"),
    "too long": ("#" * 1_000_001, 1, "at most 1,000,000 bytes"),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "lane.yaml").write_bytes(content)
        return read_document(tmp_path / "lane.yaml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_bom_and_crlf_change_nothing(read, encoding, newline):
    document = read(CLEAN.replace("\n", newline).encode(encoding))
    assert document.data == {"version": "2.1.302", "prompt": "Review\ncafé\n", "env": {"A": "1"}}
    assert document.line(("env", "A")) == 6


@pytest.mark.parametrize(("text", "line", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_file_line_and_cause(read, tmp_path, text, line, cause):
    with pytest.raises(InputError) as raised:
        read(text.encode())
    assert str(raised.value).startswith(f"{tmp_path}/lane.yaml:{line}: ")
    assert cause in str(raised.value)


def test_another_encoding_is_named_as_the_cause(read):
    with pytest.raises(InputError, match=":4: not UTF-8"):
        read(CLEAN.encode("latin-1"))


def test_a_merged_key_may_be_given_again(read):
    assert read(b"a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}").data["b"] == {"x": "1", "y": "2"}
