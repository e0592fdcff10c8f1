from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Batch = TypeVar("_Batch")


def read_ahead(batches: Iterator[_Batch]) -> Iterator[_Batch]:
    """Another core prepares the next batch while the caller works on this one."""
    # No `with`: after a fault the garbage collector may close this generator in any thread, where
    # joining the worker can deadlock. The worker ends by itself once the pool is dropped.
    pool = ThreadPoolExecutor(1)
    coming = pool.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = pool.submit(next, batches, None)
        yield batch
