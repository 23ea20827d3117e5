"""Accuracy, precision, recall and F1 under the three protocols of the paper's section IV."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

from shelfcore.errors import require_one_of
from shelfcore.files import PathLike, write_atomically, writing
from shelfcore.formats.table import write_table
from shelfcore.verification.config import VerifierConfig
from shelfcore.verification.evaluation.labels import RECOLOURED, Label
from shelfcore.verification.result import PartResult, Status

Protocol: TypeAlias = Literal["all", "matched", "heuristic"]
PROTOCOLS: dict[Protocol, str] = {
    "all": "all (Table III)",
    "matched": "with matches (Table IV)",
    "heuristic": "20% rule (Table V)",
}
_HEURISTIC_SHARE = 0.2


class Scores(NamedTuple):
    """A ratio with nothing to divide by is NaN."""

    cases: int
    accuracy: float
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, truths_and_calls: Iterable[tuple[bool, bool]]) -> Self:
        tally = Counter(truths_and_calls)
        hits, false_alarms, misses = tally[True, True], tally[False, True], tally[True, False]
        return cls(
            tally.total(),
            _ratio(hits + tally[False, False], tally.total()),
            _ratio(hits, hits + false_alarms),
            _ratio(hits, hits + misses),
            _ratio(2 * hits, 2 * hits + false_alarms + misses),
        )


class Trial(NamedTuple):
    """One photo against one template."""

    found: bool
    matches: int
    share_found: float
    """Of all the template's parts, labelled or not."""
    parts: list[tuple[Label, PartResult]]

    @property
    def present(self) -> bool:
        return any(label.present for label, _ in self.parts)

    def scored_parts(self) -> Iterator[tuple[Label, PartResult]]:
        return (pair for pair in self.parts if pair[0].kind != RECOLOURED)

    def call(self, found: bool, protocol: Protocol) -> bool:
        return self.share_found >= _HEURISTIC_SHARE if protocol == "heuristic" else found


@dataclass(frozen=True)
class Evaluation:
    config: VerifierConfig
    trials: list[Trial]

    def displays(self, protocol: Protocol = "all") -> Scores:
        require_one_of("protocol", protocol, PROTOCOLS)
        return Scores.of(
            (trial.present, trial.call(trial.found, protocol))
            for trial in self.trials
            if trial.matches or protocol != "matched"
        )

    def parts(self, protocol: Protocol = "all") -> Scores:
        """Without the recoloured ones. Any status but `present` counts as not present."""
        require_one_of("protocol", protocol, PROTOCOLS)
        return Scores.of(
            (label.present, trial.call(part.status == "present", protocol))
            for trial in self.trials
            for label, part in trial.scored_parts()
            if part.matches or protocol != "matched"
        )

    def recoloured_rejected(self) -> float | None:
        """The share of recoloured parts not called present, if there are any."""
        calls = [part.status for _, label, part in self._rows() if label.kind == RECOLOURED]
        return 1 - calls.count("present") / len(calls) if calls else None

    def absent_parts(self) -> dict[str, dict[Status, int]]:
        """For each kind of absent part, what it was called where the display was found."""
        tallies = defaultdict[str, dict[Status, int]](lambda: dict.fromkeys(get_args(Status), 0))
        for trial, label, part in self._rows():
            if trial.found and not label.present:
                tallies[label.kind or "absent"][part.status] += 1
        return dict(sorted(tallies.items()))

    def write_verdicts(self, path: PathLike) -> None:
        """A CSV of each label beside its verdict and reason. It also serves as labels."""
        header = *Label._fields, "status", "correct", "score", "matches", "display_found", "reason"
        rows = (
            (
                *(label.photo, label.template, label.part, int(label.present), label.kind),
                *(label.row, part.status, int(label.present == (part.status == "present"))),
                *(round(float(part.score), 3), part.matches, int(trial.found), part.reason),
            )
            for trial, label, part in sorted(self._rows(), key=lambda row: row[1].row)
        )
        with writing(path):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(Path(path)) as file:
                write_table(file, [header, *rows])

    def _rows(self) -> Iterator[tuple[Trial, Label, PartResult]]:
        return ((trial, *pair) for trial in self.trials for pair in trial.parts)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
