"""Finds lane files, validates them, and says where and why one is wrong."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from forkprobe.errors import InputError, suggest
from forkprobe.lane.document import Document, Key, read_document
from forkprobe.lane.schema import Lane
from forkprobe.lane.unused import unused_keys
from forkprobe.lane.values import KeyProblem

DEFAULT_FOLDER = Path("lanes")
_READ_FROM_JOB = "job_facts"
FOLDER_KEYS = ("project", "user_config", "managed_config")


class LaneFile(BaseModel, frozen=True, defer_build=True):
    """A lane and the place it was read from."""

    path: Path
    """As the user gave it."""
    folder: Path
    """The absolute folder that the lane's paths are relative to."""
    lane: Lane

    @property
    def name(self) -> str:
        """The lane's `name`, or else its file's stem."""
        return self.lane.name or self.path.stem

    def resolve(self, relative: str) -> Path:
        """The absolute path that a path in the lane file means."""
        return (self.folder / Path(relative).expanduser()).resolve()

    def with_lane(self, lane: Lane) -> "LaneFile":
        """Another lane in the same place."""
        return self.model_copy(update={"lane": lane})

    def error(self, key: Key, cause: str) -> InputError:
        """An error that points at one of this lane's keys."""
        return InputError(read_document(self.path).describe(key, cause))


def read_lane(path: Path) -> LaneFile:
    """A lane as its file has it. This reads every lane that an earlier release did."""
    document = read_document(path)
    source = LaneFile(path=path, folder=path.parent.resolve(), lane=_as_written(document))
    for key in FOLDER_KEYS:
        if (folder := getattr(source.lane, key)) and (cause := _folder_problem(source, folder)):
            raise InputError(document.describe((key,), cause))
    return source.with_lane(_with_job(source, document)) if source.lane.job else source


def as_written(source: LaneFile) -> Lane:
    """The lane without its job's values, which are never written into its file."""
    return validate(read_document(source.path)) if source.lane.job else source.lane


def _with_job(source: LaneFile, document: Document) -> Lane:
    from forkprobe.lane.job.merging import with_job

    try:
        return with_job(source.lane, source.folder)
    except KeyProblem as problem:
        raise InputError(document.describe(problem.key, str(problem))) from None
    except ValidationError as error:
        raise InputError("\n".join(_explain(document, error.errors()))) from None


def load_lane(path: Path) -> LaneFile:
    """A lane to probe. A key or flag that could have no effect is an error."""
    source = read_lane(path)
    if unused := unused_keys(source.lane):
        document = read_document(path)
        located = (
            (("job",) if source.lane.job and key[0] == "args" else key, cause) for key, cause in unused
        )
        raise InputError("\n".join(document.describe(key, cause) for key, cause in located))
    return source.with_lane(source.lane.with_format_of_args())


def load_lanes(paths: Sequence[Path], load: Callable[[Path], LaneFile] = load_lane) -> list[LaneFile]:
    """Load files and folders of lanes. Every file's problems are reported together."""
    lanes: dict[str, LaneFile] = {}
    problems = []
    for path in _lane_paths(paths or [DEFAULT_FOLDER]):
        try:
            loaded = load(path)
            if (other := lanes.setdefault(loaded.name, loaded)) is not loaded:
                raise loaded.error(("name",), f"{other.path} is also named `{loaded.name}`")
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return list(lanes.values())


def validate(document: Document) -> Lane:
    """The lane that a document describes, without its job's values, whether or not its folders exist."""
    return _as_written(document).with_format_of_args()


def _as_written(document: Document) -> Lane:
    if _READ_FROM_JOB in document.data:
        raise InputError(document.describe((_READ_FROM_JOB,), "is read from the job; take it out"))
    try:
        return Lane.model_validate(_without_blanks(document.data))
    except ValidationError as error:
        raise InputError("\n".join(_explain(document, error.errors()))) from None


def _folder_problem(loaded: LaneFile, folder: str) -> str | None:
    try:
        return None if loaded.resolve(folder).is_dir() else f"no such folder: {loaded.resolve(folder)}"
    except (OSError, RuntimeError) as error:
        return f"no such folder: {folder} ({error})"


def _lane_paths(paths: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in (".yaml", ".yml"))
        if not files or not path.exists():
            cause = "no such file or folder" if files else "no *.yaml file in this folder"
            raise InputError(f"{path}: no lanes: {cause}; `forkprobe init` drafts them")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _without_blanks(data: Any, key: Key = ()) -> Any:
    """The data without valid keys that have nothing after them. Any other key stays, to be reported."""
    if isinstance(data, list):
        return [_without_blanks(item, (*key, n)) for n, item in enumerate(data)]
    if not isinstance(data, dict) or "input" in key[3:4]:
        return data
    kept = (name for name, value in data.items() if value is not None or name not in _valid_keys(key))
    return {name: _without_blanks(data[name], (*key, name)) for name in kept}


def _explain(document: Document, errors: list[ErrorDetails]) -> Iterator[str]:
    """One line for each key. A union reports once for each member, so keep the one that got furthest."""
    located: dict[Key, ErrorDetails] = {}
    for error in errors:
        located.setdefault(_key_in_file(document, error), error)
    for key, error in sorted(located.items(), key=lambda item: document.line(item[0])):
        if not any(len(other) > len(key) and other[: len(key)] == key for other in located):
            yield document.describe(key, _cause(key, error))


def _key_in_file(document: Document, error: ErrorDetails) -> Key:
    key: Key = ()
    is_missing = error["type"] == "missing"
    for part in error["loc"][: -1 if is_missing else None]:
        if (*key, part) in document.lines:
            key = (*key, part)
    if is_missing:
        return (*key, error["loc"][-1])
    problem = error.get("ctx", {}).get("error")
    return (*key, *problem.key) if isinstance(problem, KeyProblem) else key


def _cause(key: Key, error: ErrorDetails) -> str:
    got = error["input"]
    match error["type"]:
        case "extra_forbidden":
            valid = _valid_keys(key[:-1])
            return f"unknown key; {suggest(str(key[-1]), valid)} (valid here: {', '.join(valid)})"
        case "missing":
            return "this key is required"
        case "value_error":
            return str(error["ctx"]["error"])
        case "string_pattern_mismatch":
            return _FORMS.get(key, "expected text that is not blank and has no NUL") + f", got {got!r:.80}"
        case "literal_error":
            valid = re.findall(r"'([^']*)'", error["ctx"]["expected"])
            nearest = f"; {suggest(got, valid)}" if isinstance(got, str) else ""
            return f"expected one of {', '.join(valid)}, got {got!r:.80}{nearest}"
        case "string_type":
            hint = "; put quotes around text that has `: ` or `{`" if isinstance(got, dict) else ""
            return f"expected text, got {got!r:.80}{hint}"
        case "model_type" | "dict_type":
            return f"expected a mapping, got {got!r:.80}"
        case _:
            return f"{error['msg'].replace('Input should be', 'expected')}, got {got!r:.80}"


_FORMS: dict[Key, str] = {
    ("job",): "expected `PATH#JOB` or `PATH#JOB/STEP`, with no space before the `#`",
    ("sdk", "options"): "expected `file.py:function`",
    ("sdk", "version"): "expected a version such as 0.2.205",
}


def _valid_keys(key: Key) -> list[str]:
    model: type[BaseModel] = Lane
    for part in key:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return [name for name in model.model_fields if name != _READ_FROM_JOB]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
