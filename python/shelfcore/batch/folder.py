"""Who may write into an output folder, and whether a run there starts afresh or resumes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import msgspec

from shelfcore import _core
from shelfcore.errors import InputError, OutputError
from shelfcore.files import read_json, write_atomically

_STATE_FOLDER = ".shelfcore"
_FORMAT_VERSION = 1
_DAMAGED = f"its {_STATE_FOLDER} folder is damaged; remove that and pass --overwrite"


class _State(msgspec.Struct):
    format_version: int
    fingerprint: dict[str, str]
    outputs: list[str]
    finished: bool = False


@contextmanager
def claim(
    out: Path,
    fingerprint: Mapping[str, str],
    outputs: Sequence[str],
    overwrite: bool,
    *,
    stays_open: bool = False,
) -> Iterator[Path]:
    """Hold the folder for one run, and yield its journal's path. A clean exit finishes the run.

    A run that `stays_open` can be added to, as if it had been interrupted.
    """
    from filelock import FileLock, Timeout  # slow to import

    home = out / _STATE_FOLDER
    state_file, journal = home / "run.json", home / "journal.jsonl"
    if not overwrite and not state_file.exists() and _holds_files(out):
        raise OutputError("is not empty; choose another folder, or pass --overwrite", out)
    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(home / "lock").acquire(blocking=False)
    except Timeout:
        raise OutputError("another run is writing here", out) from None
    with lock:
        state = _State(_FORMAT_VERSION, {"shelfcore": _core.__version__, **fingerprint}, [*outputs])
        earlier = _load(state_file) if state_file.exists() else None
        if earlier and not overwrite:
            _require_resumable(out, earlier, state)
        else:
            journal.unlink(missing_ok=True)
            _remove(out, [*(earlier.outputs if earlier else ()), *outputs])
            _save(state_file, state)
        for subfolder in {PurePosixPath(pattern).parent for pattern in outputs}:
            (out / subfolder).mkdir(parents=True, exist_ok=True)
        yield journal
        _save(state_file, msgspec.structs.replace(state, finished=not stays_open))
        journal.unlink(missing_ok=True)


def _holds_files(folder: Path) -> bool:
    return folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())


def _require_resumable(out: Path, earlier: _State, state: _State) -> None:
    advice = "choose another folder, or pass --overwrite"
    if earlier.finished:
        raise OutputError(f"holds a finished run; {advice}", out)
    if earlier.format_version != state.format_version:
        raise OutputError(f"holds a run begun by another version of shelfcore; {advice}", out)
    keys = {**earlier.fingerprint, **state.fingerprint}
    if changed := [k for k in keys if earlier.fingerprint.get(k) != state.fingerprint.get(k)]:
        raise OutputError(f"holds a run begun with other {', '.join(changed)}; {advice}", out)


def _remove(out: Path, patterns: Sequence[str]) -> None:
    """Only files that a run writes: whatever else the user keeps here stays."""
    for pattern in map(PurePosixPath, patterns):
        if pattern.is_absolute() or ".." in pattern.parts:
            raise OutputError(_DAMAGED, out)
        for path in out.glob(str(pattern)):
            path.unlink()


def _load(path: Path) -> _State:
    try:
        return read_json(path, _State)
    except InputError as error:
        raise OutputError(_DAMAGED, path.parents[1]) from error


def _save(path: Path, state: _State) -> None:
    with write_atomically(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(state)))
