"""Downloading and loading the weights of the learned extractors."""

import http.client
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch

from shelfcore.errors import InputError
from shelfcore.files import PathLike, digest, reading
from shelfcore.training.runtime import choose_device

_Network = TypeVar("_Network", bound=torch.nn.Module)


def download(url: str, name: str, sha256: Callable[[], str]) -> Path:
    """The file `name` in torch's cache, which it enters only if its digest is right.

    `sha256` may use the network: it is not called once the file is there.
    """
    path = Path(torch.hub.get_dir(), "shelfcore", name)
    if not path.exists():
        try:
            digest = sha256()
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path), hash_prefix=digest, progress=False)
        except (OSError, RuntimeError, http.client.HTTPException) as error:
            reason = " ".join(str(error).split())
            raise InputError(
                f"could not be downloaded ({reason}); fetch it another way and give its path as "
                "the weights",
                url,
            ) from error
    return path


def read_weights(path: PathLike) -> dict[str, torch.Tensor]:
    """The tensors of a safetensors or PyTorch file. No code in the file is run."""
    with reading(path):
        try:
            if Path(path).suffix.lower() == ".safetensors":
                return safetensors.torch.load(Path(path).read_bytes())
            tensors = torch.load(path, map_location="cpu", weights_only=True)
            return {str(name): tensor.detach() for name, tensor in tensors.items()}
        except OSError:
            raise
        except Exception as error:  # a damaged pickle raises errors of almost every type
            raise InputError("is not a safetensors or PyTorch file of named tensors") from error


def load_network(
    build: Callable[[], _Network], tensors: Mapping[str, torch.Tensor], path: PathLike
) -> tuple[_Network, torch.device]:
    """A network that is ready for inference, and its device: the GPU, if there is one."""
    with torch.random.fork_rng(devices=[]):  # initialisation must not advance the user's generator
        network = build()
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"does not hold weights of {type(network).__name__}", path) from error
    device = choose_device()
    return network.eval().to(device), device


def weights_digest(network: torch.nn.Module) -> str:
    """Of the values alone, so that it is the same for every layout of file."""
    return digest(tensor.detach().cpu().numpy().tobytes() for tensor in network.parameters())
