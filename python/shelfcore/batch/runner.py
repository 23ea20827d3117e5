"""Runs a job's tasks on all cores, and journals them in order so that a killed run resumes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from shelfcore.batch.folder import claim
from shelfcore.batch.workers import map_in_order
from shelfcore.errors import InputError, OutputError

_Record = TypeVar("_Record")
_Summary_co = TypeVar("_Summary_co", covariant=True)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How a batch runs. Nothing here changes what it writes.

    Attributes:
        workers: Threads to use. One for each core by default.
        overwrite: Start afresh in a folder that is not empty, replacing an earlier run's files.
        quiet: Show no progress bar. There is none anyway without a terminal.
    """

    workers: int | None = None
    overwrite: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be at least 1, not {self.workers}")


class Job(Protocol[_Record, _Summary_co]):
    """Numbered tasks, each of which gives a small record, and a last step that reads them all."""

    title: str
    out: Path
    task_count: int
    tasks_per_chunk: int
    record_type: type[_Record]

    def fingerprint(self) -> Mapping[str, str]:
        """Everything that the output depends on, under names that a user will know."""

    def outputs(self) -> Sequence[str]:
        """Glob patterns for all that the job writes, the file that marks it finished first."""

    def run(self, index: int) -> _Record: ...

    def is_intact(self, index: int, record: _Record) -> bool:
        """Whether what the task wrote before an interruption is still there."""

    def finish(self, records: Iterable[_Record]) -> _Summary_co: ...


def run_job(job: Job[_Record, _Summary_co], options: RunOptions) -> _Summary_co:
    try:
        with claim(job.out, job.fingerprint(), job.outputs(), options.overwrite) as journal:
            _run_tasks(job, journal, _keep_intact(job, journal), options)
            return job.finish(_records(journal, job.record_type))
    except OSError as error:
        raise OutputError(error.strerror or str(error), error.filename or job.out) from error


def _keep_intact(job: Job[_Record, object], journal: Path) -> int:
    """Cut the journal at its first torn or outdated line, and return how many are left."""
    done = length = 0
    with journal.open("a+b") as file:
        file.seek(0)
        for line in file:
            try:
                record = msgspec.json.decode(line, type=job.record_type)
            except msgspec.DecodeError:
                break
            if not (line.endswith(b"\n") and job.is_intact(done, record)):
                break
            done, length = done + 1, length + len(line)
        file.truncate(length)
    return done


def _run_tasks(job: Job[_Record, object], journal: Path, done: int, options: RunOptions) -> None:
    from rich import progress  # slow to import
    from rich.console import Console

    def run_chunk(start: int) -> list[_Record]:
        return [job.run(i) for i in range(start, min(start + job.tasks_per_chunk, job.task_count))]

    console = Console(stderr=True)
    bar = progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.MofNCompleteColumn(),
        console=console,
        disable=options.quiet or not console.is_terminal,
        refresh_per_second=4,
    )
    encoder = msgspec.json.Encoder()
    starts = range(done, job.task_count, job.tasks_per_chunk)
    with bar, journal.open("ab") as file:
        task = bar.add_task(job.title, total=job.task_count, completed=done)
        for records in map_in_order(run_chunk, starts, options.workers):
            file.write(encoder.encode_lines(records))
            file.flush()
            bar.advance(task, len(records))


def _records(journal: Path, record_type: type[_Record]) -> Iterator[_Record]:
    with journal.open("rb") as file:
        yield from map(msgspec.json.Decoder(record_type).decode, file)
