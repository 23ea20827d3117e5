"""All that a run needs to go on, in one safetensors file that is replaced atomically."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch

from shelfcore.errors import OutputError
from shelfcore.files import write_atomically


class Progress(msgspec.Struct):
    step: int = 0
    best: dict[str, float] = {}
    """The validation figures of the weights that are kept."""
    curves: list[tuple[int, str, float]] = []
    scaler: dict[str, Any] = {}


def save_tensors(path: Path, tensors: Mapping[str, torch.Tensor], note: str | None = None) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with write_atomically(path) as file:
        file.write(safetensors.torch.save(plain, {"note": note} if note else None))


def save(
    path: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer, progress: Progress
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": tensor for name, tensor in moments.items()}
    save_tensors(path, tensors, msgspec.json.encode(progress).decode())


def restore(path: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> Progress:
    groups = defaultdict[str, dict[str, torch.Tensor]](dict)
    try:
        with safetensors.safe_open(path, "pt") as file:
            progress = msgspec.json.decode(file.metadata()["note"], type=Progress)
            for key in file.offset_keys():
                group, _, name = key.partition("/")
                groups[group][name] = file.get_tensor(key).clone()
    except safetensors.SafetensorError as error:
        raise OutputError("is damaged; remove it to train from the start", path) from error
    model.load_state_dict(groups.pop("model"))
    moments = {int(number): tensors for number, tensors in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    # The fused optimiser reads memory in order, and a channels-last filter's was saved in another.
    for weights, state in optimiser.state.items():
        for name in state.keys() - {"step"}:
            state[name] = torch.empty_like(weights).copy_(state[name])
    return progress
