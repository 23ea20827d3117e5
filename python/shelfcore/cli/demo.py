from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shelfcore.batch import RunOptions
from shelfcore.cli.verify import share_cores


def demo(
    out: Path,
    /,
    *,
    options: Annotated[RunOptions | None, Parameter(name="*", group="Running")] = None,
) -> None:
    """Run both jobs on products, shelves and a display that shelfcore draws itself.

    Args:
        out: The folder to write.
    """
    from shelfcore.demo import run_demo  # slow to import

    share_cores(options.workers if options else None)
    for what, path in run_demo(out, options or RunOptions()).items():
        print(f"{what}: {path}")
