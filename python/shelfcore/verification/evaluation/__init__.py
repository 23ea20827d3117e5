"""How well a verifier's verdicts agree with labels."""

from shelfcore.verification.evaluation.calibration import Calibration, calibrate_counts
from shelfcore.verification.evaluation.judging import evaluate_verifier
from shelfcore.verification.evaluation.scores import PROTOCOLS, Evaluation, Scores

__all__ = [
    "PROTOCOLS",
    "Calibration",
    "Evaluation",
    "Scores",
    "calibrate_counts",
    "evaluate_verifier",
]
