"""The one runner behind the commands that work through many items."""

from shelfcore.batch.runner import Job, RunOptions, run_job
from shelfcore.batch.workers import map_in_order

__all__ = ["Job", "RunOptions", "map_in_order", "run_job"]
