"""The training loop of `SiteNetwork`: seeded, and resumable after a kill."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F

from lmphos.files.atomic import atomic
from lmphos.prediction.models.network import SiteNetwork
from lmphos.prediction.models.packing import GAP_TOKEN, RESIDUE_GAP, UNKNOWN_TOKEN, pack
from lmphos.prediction.models.scorer import Runtime
from lmphos.training.muon import Muon

_CHECKPOINT_SECONDS = 30
_WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Example:
    sequence: str
    targets: NDArray[np.float32]  # (site, output), each in 0..1, or NaN where nothing is known
    embeddings: Callable[[], Tensor] | None = None


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    dropout: float = 0.2
    masked_share: float = 0.05  # of the residues, hidden anew in each step
    batch_residues: int = 8192
    seed: int = 0


def fit_network(
    network: SiteNetwork,
    examples: Sequence[Example],
    schedule: Schedule,
    runtime: Runtime,
    checkpoint: Path,
) -> Iterator[tuple[int, int]]:
    """Train in place, yielding (steps done, steps in all). Goes on from `checkpoint` if it exists.

    Each step is seeded by its number, so a resumed run ends with the weights of an unbroken one.
    """
    network.to(runtime.device)
    batches = _batches(examples, schedule)
    optimizers = _optimizers(network, schedule, runtime)
    done = _restore(checkpoint, network, optimizers) if checkpoint.exists() else 0
    saved_at = time.monotonic()
    for step in range(done, len(batches)):
        torch.manual_seed(schedule.seed * len(batches) + step)
        share = (step + 0.5) / len(batches)
        rate = schedule.learning_rate * min(share / _WARM_UP_SHARE, 1 - share)
        network.train()
        _loss(network, batches[step], schedule, runtime).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()
        if step + 1 == len(batches) or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            _save(checkpoint, network, optimizers, step + 1)
            saved_at = time.monotonic()
        yield step + 1, len(batches)
    network.eval()


def _batches(examples: Sequence[Example], schedule: Schedule) -> list[list[Example]]:
    random = np.random.default_rng(schedule.seed)
    batches: list[list[Example]] = []
    size = math.inf
    for _ in range(schedule.epochs):
        for index in random.permutation(len(examples)):
            if size >= schedule.batch_residues:
                batches.append([])
                size = 0
            batches[-1].append(examples[index])
            size += len(examples[index].sequence) + RESIDUE_GAP
    return batches


def _loss(
    network: SiteNetwork,
    batch: Sequence[Example],
    schedule: Schedule,
    runtime: Runtime,
) -> Tensor:
    device, dtype = runtime.device, runtime.dtype
    packed = pack([example.sequence for example in batch])
    hidden = (torch.rand(len(packed.tokens)) < schedule.masked_share) & (packed.tokens != GAP_TOKEN)
    hidden[packed.residue_of_row] = False
    packed.tokens[hidden] = UNKNOWN_TOKEN
    stored = [example.embeddings() for example in batch if example.embeddings]
    logits = network(packed.to(device), dtype, torch.cat(stored).to(device) if stored else None)
    targets = torch.from_numpy(np.concatenate([example.targets for example in batch])).to(device)
    total = F.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), weight=targets.isfinite().float(), reduction="sum"
    )
    return total / len(targets)


def _optimizers(
    network: SiteNetwork, schedule: Schedule, runtime: Runtime
) -> list[torch.optim.Optimizer]:
    """Muon for the inner matrices, where it needs fewer epochs, and AdamW for the rest."""
    inner: list[Tensor] = []
    rest: list[Tensor] = []
    for name, weights in network.named_parameters():
        is_inner = name.endswith(".weight") and not name.startswith("output")
        (inner if is_inner else rest).append(weights)
    decay = schedule.weight_decay
    return [
        Muon(inner, decay, runtime.dtype),
        torch.optim.AdamW(rest, weight_decay=decay, betas=(0.9, 0.99), fused=True),
    ]


def _save(
    path: Path, network: SiteNetwork, optimizers: Sequence[torch.optim.Optimizer], done: int
) -> None:
    tensors = {json.dumps(["network", name]): value for name, value in network.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {json.dumps([number, index, name]): value for name, value in state.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors | {json.dumps(["done"]): torch.tensor(done)}))


def _restore(path: Path, network: SiteNetwork, optimizers: Sequence[torch.optim.Optimizer]) -> int:
    tensors = {tuple(json.loads(key)): value for key, value in load_file(path).items()}
    network.load_state_dict(
        {key[1]: value for key, value in tensors.items() if key[0] == "network"}
    )
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            if key[0] == number:
                state.setdefault(key[1], {})[key[2]] = value
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return int(tensors["done",])
