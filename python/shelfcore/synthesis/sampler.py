"""New scenes in every epoch, for a PyTorch `DataLoader`, without importing torch."""

from collections.abc import Iterator, Sized

from shelfcore.errors import require_between


class EpochSampler:
    """Yields `epoch * count + i`, and moves to the next epoch with each pass.

    With several training processes, each passes its `rank` and takes an equal share.
    """

    def __init__(self, scenes: Sized, *, rank: int = 0, world_size: int = 1) -> None:
        require_between("world_size", world_size, 1, len(scenes))
        require_between("rank", rank, 0, world_size - 1)
        self.count = len(scenes)
        self.rank = rank
        self.world_size = world_size
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.count // self.world_size

    def __iter__(self) -> Iterator[int]:
        # A generator, because a DataLoader makes iterators that it never starts.
        first = self.epoch * self.count + self.rank
        self.epoch += 1
        yield from range(first, first + len(self) * self.world_size, self.world_size)
