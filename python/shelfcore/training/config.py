"""The settings of a training run."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from shelfcore.errors import require_between, require_one_of

Precision: TypeAlias = Literal["auto", "float32", "bfloat16", "float16"]


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """How a network is trained: by AdamW, with a warm-up and a cosine decay.

    Attributes:
        steps: Updates of the weights.
        batch_size: Examples in an update, in each process.
        learning_rate: At its peak.
        weight_decay: For matrices and filters. Biases and scales have none.
        seed: Decides the first weights and the order of the examples.
        validations: How often in the run to validate. The best of those models is kept.
        device: Such as cpu or cuda:1. By default the GPU, if there is one.
        precision: By default mixed on a GPU, and on a CPU where the network gains by it.
        tensorboard: Write TensorBoard events beside curves.csv.
    """

    steps: int = 2000
    batch_size: int = 16
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    seed: int = 0
    validations: int = 10
    device: str | None = None
    precision: Precision = "auto"
    tensorboard: bool = False

    def __post_init__(self) -> None:
        for count in ("steps", "batch_size", "validations"):
            require_between(count, getattr(self, count), 1, 10**9)
        require_between("learning_rate", self.learning_rate, 0, 10)
        require_between("weight_decay", self.weight_decay, 0, 10)
        require_between("seed", self.seed, 0, 2**32 - 1)
        require_one_of("precision", self.precision, get_args(Precision))
