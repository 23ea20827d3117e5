"""The count rule's t and t_p, chosen on labelled photos."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shelfcore.errors import InputError
from shelfcore.verification.config import VerifierConfig
from shelfcore.verification.evaluation.scores import Evaluation, Scores


class Calibration(NamedTuple):
    config: VerifierConfig
    displays: Scores
    parts: Scores
    """Both on the photos that chose the thresholds, and so optimistic."""


def calibrate_counts(evaluation: Evaluation) -> Calibration:
    """The thresholds with the best display F1 and the best part F1."""
    config, trials = evaluation.config, evaluation.trials
    if config.method != "count":
        raise InputError(f"only the method count has thresholds to choose, not {config.method}")
    parts = [(label.present, part.matches) for t in trials for label, part in t.scored_parts()]
    if len({present for present, _ in parts}) < 2:
        raise InputError("to calibrate, the labels need both present and absent parts")
    for_display, display_scores = best_threshold([(t.present, t.matches) for t in trials])
    for_part, part_scores = best_threshold(parts)
    chosen = replace(config, display_threshold=for_display, part_threshold=for_part)
    return Calibration(chosen, display_scores, part_scores)


def best_threshold(truths_and_counts: Sequence[tuple[bool, int]]) -> tuple[int, Scores]:
    """Of equally good thresholds the middle one, which leaves a margin on both sides."""
    truths, counts = np.array(truths_and_counts, np.int64).T
    hits, calls = (
        tally.sum() - tally.cumsum() for tally in (np.bincount(counts, truths), np.bincount(counts))
    )
    f1 = 2 * hits / np.maximum(calls + truths.sum(), 1)
    best = np.flatnonzero(f1 == f1.max())
    threshold = int(best[len(best) // 2])
    return threshold, Scores.of((truth, count > threshold) for truth, count in truths_and_counts)
