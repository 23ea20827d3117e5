"""Runs a job's tasks on all cores, and journals them in order so that a killed run resumes."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

import msgspec

from shelfcore.batch.folder import claim
from shelfcore.batch.progress import progress_bar
from shelfcore.batch.workers import map_in_order
from shelfcore.errors import InputError
from shelfcore.files import writing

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
    """Numbered tasks, each of which gives a small record, and a step that collects those."""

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

    def collect(self, records: Iterable[_Record]) -> _Summary_co:
        """Write what sums the tasks up. The records arrive in order, while the tasks still run."""


def run_job(job: Job[_Record, _Summary_co], options: RunOptions) -> _Summary_co:
    with (
        writing(job.out),
        claim(job.out, job.fingerprint(), job.outputs(), options.overwrite) as journal,
        closing(_records(job, journal, options)) as records,
    ):
        return job.collect(records)


def _records(
    job: Job[_Record, object], journal: Path, options: RunOptions
) -> Generator[_Record, None, None]:
    """The journal's records, and then those of the tasks that are left."""

    def run_chunk(start: int) -> list[_Record]:
        return [job.run(i) for i in range(start, min(start + job.tasks_per_chunk, job.task_count))]

    with (
        progress_bar(job.title, job.task_count, options.quiet) as advance,
        journal.open("a+b") as file,
    ):
        done = 0
        for record in _replay(job, file):
            yield record
            done += 1
            advance(1)
        encoder = msgspec.json.Encoder()
        starts = range(done, job.task_count, job.tasks_per_chunk)
        with closing(map_in_order(run_chunk, starts, options.workers)) as chunks:
            for records in chunks:
                file.write(encoder.encode_lines(records))
                file.flush()
                yield from records
                advance(len(records))


def _replay(job: Job[_Record, object], journal: BinaryIO) -> Iterator[_Record]:
    """Cuts the journal at its first torn or outdated line."""
    length = journal.seek(0)
    for index, line in enumerate(journal):
        try:
            record = msgspec.json.decode(line, type=job.record_type)
        except msgspec.DecodeError:
            break
        if not (line.endswith(b"\n") and job.is_intact(index, record)):
            break
        length += len(line)
        yield record
    journal.truncate(journal.seek(length))
