"""Run a verifier over labelled photos."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path
from statistics import fmean
from threading import Lock

from shelfcore.batch import RunOptions, map_in_order
from shelfcore.batch.progress import progress_bar
from shelfcore.errors import InputError
from shelfcore.files import PathLike
from shelfcore.verification.audit.workers import with_default_workers
from shelfcore.verification.config import VerifierConfig
from shelfcore.verification.evaluation.labels import Label, read_labels
from shelfcore.verification.evaluation.scores import Evaluation, Trial
from shelfcore.verification.photo import Photo
from shelfcore.verification.template import Template
from shelfcore.verification.verifier import Verifier

_SPARE_VERIFIERS = 32


def evaluate_verifier(
    labels: PathLike, config: VerifierConfig | None = None, options: RunOptions | None = None
) -> Evaluation:
    """Verify each photo of a labels.csv against the templates that it is labelled for."""
    config = config or VerifierConfig()
    options = with_default_workers(options, config.extractor)
    by_photo = defaultdict[Path, defaultdict[Path, list[Label]]](lambda: defaultdict(list))
    for label in read_labels(labels):
        by_photo[label.photo][label.template].append(label)
    # Photos of the same templates go together, so that few verifiers need be kept.
    photos = sorted(by_photo, key=lambda photo: sorted(by_photo[photo]))
    verifier_for = _recent_verifiers(config, max(map(len, by_photo.values())) + _SPARE_VERIFIERS)
    verifier_for(min(by_photo[photos[0]]))  # loads the extractor before threads race to

    def judge(path: Path) -> list[Trial]:
        try:
            photo = Photo(path)
        except InputError as error:
            first_label = next(iter(by_photo[path].values()))[0]
            raise InputError(str(error), labels, first_label.row) from error
        return [_trial(verifier_for(name), photo, rows) for name, rows in by_photo[path].items()]

    trials: list[Trial] = []
    with (
        progress_bar("Verifying photos", len(photos), options.quiet) as advance,
        closing(map_in_order(judge, photos, options.workers)) as judged,
    ):
        for of_photo in judged:
            trials += of_photo
            advance(1)
    return Evaluation(config, trials)


def _trial(verifier: Verifier, photo: Photo, labels: list[Label]) -> Trial:
    result = verifier.verify(photo)
    share = fmean(part.status == "present" for part in result.parts.values())
    parts = [(label, result.parts[label.part]) for label in labels]
    return Trial(bool(result.present), result.matches, share, parts)


def _recent_verifiers(config: VerifierConfig, most: int) -> Callable[[Path], Verifier]:
    """Threads that want the same template wait while one of them prepares it."""

    @lru_cache(most)
    def slot(path: Path) -> tuple[Lock, Callable[[], Verifier]]:
        return Lock(), cache(lambda: Verifier(Template.open(path), config))

    def verifier_for(path: Path) -> Verifier:
        lock, prepare = slot(path)
        with lock:
            return prepare()

    return verifier_for
