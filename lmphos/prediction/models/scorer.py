"""What the inference engine asks of an architecture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str  # fp32 or bf16
    threads: int
    embedding_cache: Path | None = None  # for training and evaluation; 4 kB a site is too much else

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32


class Scorer(Protocol):
    """Each architecture's module has `load(model, organism, runtime) -> Scorer`."""

    batch_residues: int  # what suits one CPU core; the engine scales it for a GPU

    def logits(self, sequences: Sequence[str]) -> NDArray[np.float32]:
        """Uncalibrated, one for each S, T and Y, in order. Called from several threads at once."""
        ...
