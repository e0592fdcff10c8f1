"""Running a model over many sequences: token-budget batches, on every core or on a GPU."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from lmphos.errors import ModelError
from lmphos.prediction.models.scorer import Runtime
from lmphos.proteins.sites import SiteLayout, count_sites

_Item = TypeVar("_Item")

_GPU_BATCH_FACTOR = 32
# Two threads take turns at a GPU, so that one prepares a batch while the other's is computed.
_GPU_WORKERS = 2
# What a record costs beyond its residues, in gaps and padding.
RECORD_COST = 32


def grouped(
    items: Iterable[_Item], length: Callable[[_Item], int], budget: int
) -> Iterator[list[_Item]]:
    """Runs of proteins, in order, each of about `budget` residues."""
    group: list[_Item] = []
    size = 0
    for item in items:
        group.append(item)
        size += length(item) + RECORD_COST
        if size >= budget:
            yield group
            group, size = [], 0
    if group:
        yield group


@contextmanager
def torch_settings(threads: int, runtime: Runtime) -> Iterator[None]:
    """Sets torch's process-wide state, and gives a Python caller its own back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    # By default CUDA convolutions keep 10 bits of an fp32 number.
    cudnn = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    precision = cudnn.fp32_precision
    if runtime.device.type == "cuda":
        cudnn.fp32_precision = "ieee"
    try:
        yield
    except RuntimeError as error:
        # torch has an exception of its own only for a GPU's memory.
        if isinstance(error, torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise MemoryError(str(error)) from error
        raise
    finally:
        torch.set_num_threads(before)
        if runtime.device.type == "cuda":
            cudnn.fp32_precision = precision


class BatchRunner:
    """Applies a function that gives one row for each site of a batch of sequences."""

    def __init__(
        self,
        compute: Callable[[Sequence[str]], NDArray],
        batch_residues: int,
        runtime: Runtime,
        max_workers: int | None = None,
    ) -> None:
        on_gpu = runtime.device.type == "cuda"
        self._compute, self._runtime = compute, runtime
        self._workers = (
            _GPU_WORKERS if on_gpu else min(runtime.threads, max_workers or runtime.threads)
        )
        self._budget = batch_residues * (_GPU_BATCH_FACTOR if on_gpu else 1)

    def __call__(self, sequences: Sequence[str]) -> Iterator[tuple[str, NDArray]]:
        """Each sequence with its rows, longest first.

        Each core takes whole batches. That scales better than sharing out each small operation,
        and loses little when other jobs are on the machine.
        """
        ordered = sorted(sequences, key=lambda text: (len(text), count_sites(text)), reverse=True)
        batches = list(grouped(ordered, len, self._budget))
        if not batches:
            return
        workers = min(self._workers, len(batches))
        with torch_settings(max(1, self._runtime.threads // workers), self._runtime):
            pool = ThreadPoolExecutor(workers)
            try:
                for batch, rows in zip(batches, pool.map(self._fitting, batches), strict=True):
                    bounds = pairwise([0, *np.cumsum(SiteLayout.of(batch).counts).tolist()])
                    yield from zip(batch, (rows[start:end] for start, end in bounds), strict=True)
            finally:
                pool.shutdown(cancel_futures=True)

    def _fitting(self, batch: Sequence[str]) -> NDArray:
        """When memory runs out, halves this batch and the later ones."""
        size = sum(map(len, batch[:-1]))
        if size <= self._budget:
            try:
                with torch.inference_mode():
                    return self._compute(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise ModelError(
                        f"out of GPU memory on one protein of {len(batch[0]):,} residues; "
                        "use --device cpu or a larger GPU"
                    ) from None
            self._budget = min(self._budget, size // 2)
            torch.cuda.empty_cache()
        half = len(batch) // 2
        return np.concatenate([self._fitting(batch[:half]), self._fitting(batch[half:])])
