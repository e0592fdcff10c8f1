"""Training of the LMPhosSite stack, as the paper describes it: on balanced classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from lmphos.errors import InputError
from lmphos.files.atomic import atomic
from lmphos.prediction.batching import torch_settings
from lmphos.prediction.models.backbones import Embedder
from lmphos.prediction.models.card import Weights
from lmphos.prediction.models.card_records import (
    Settings,
)
from lmphos.prediction.models.lmphossite import (
    SCORE_COLUMN,
    WINDOW,
    LanguageBranch,
    MetaModel,
    Stack,
    WindowBranch,
    encode_windows,
    store_stacks,
)
from lmphos.prediction.models.scorer import Runtime
from lmphos.progress import progress
from lmphos.proteins.sites import SiteLayout
from lmphos.training.embeddings import fill_cache
from lmphos.training.job import Job
from lmphos.training.labels import LabelledProtein

_Module = TypeVar("_Module", bound=nn.Module)

EPOCHS = 4
_FOLDS = 3
_BATCH_SITES = 256
_LEAST_STEPS = 200
_META_STEPS = 600


@dataclass(frozen=True)
class Sample:
    """Every known site, and as many other residues, drawn at random."""

    windows: Tensor
    embeddings: Tensor
    is_site: Tensor
    family: NDArray[np.int64]  # the sites of a cluster of proteins stay in one fold

    def take(self, rows: NDArray) -> "Sample":
        return Sample(*(values[rows] for values in vars(self).values()))

    def folds(self, count: int, seed: int) -> NDArray[np.int64]:
        families, family = np.unique(self.family, return_inverse=True)
        return np.random.default_rng(seed).permutation(len(families))[family] % count


def fit(job: Job) -> tuple[Settings, Weights]:
    assert job.backbone
    embedder = Embedder(job.backbone, job.runtime)
    fill_cache(embedder, [protein.sequence for protein in job.training])
    stacks = {}
    for group in ("ST", "Y"):
        saved = job.folder / f"stack-{group}.safetensors"
        if saved.exists():
            stacks[group] = Stack.blank(embedder.width)
            stacks[group].load_state_dict(load_file(saved))
        elif sample := balanced_sample(job.training, group, embedder, job.seed):
            with torch_settings(job.runtime.threads, job.runtime):
                stacks[group] = _fit_stack(sample, group, job)
            with atomic(saved) as partial:
                partial.write_bytes(save(stacks[group].state_dict()))
    if not stacks:
        raise InputError(f"the stack needs known sites in at least {_FOLDS} unrelated proteins")
    settings: Settings = {
        "backbone": job.backbone.record(),
        "embedding_width": embedder.width,
        "score_column": SCORE_COLUMN,
    }
    either = next(iter(stacks.values()))
    return settings, store_stacks({group: stacks.get(group, either) for group in ("ST", "Y")})


def balanced_sample(
    proteins: Sequence[LabelledProtein],
    residues: str,
    embedder: Embedder,
    seed: int,
    window: int = WINDOW,
) -> Sample | None:
    """None where too few families have a site on these residues."""
    sequences = [protein.sequence for protein in proteins]
    layout = SiteLayout.of(sequences)
    targets = np.concatenate([protein.targets for protein in proteins])
    targets[~np.isin(layout.residues, list(residues.encode()))] = np.nan
    positives, negatives = np.flatnonzero(targets == 1), np.flatnonzero(targets == 0)
    family = np.unique([p.cluster or p.sequence for p in proteins], return_inverse=True)[1]
    if len(set(family[layout.owners[positives]])) < _FOLDS or not len(negatives):
        return None
    drawn = np.random.default_rng(seed).permutation(negatives)[: len(positives)]
    chosen = np.isin(np.arange(len(targets)), [*positives, *drawn])
    by_protein = np.split(chosen, np.cumsum(layout.counts)[:-1])
    vectors = [
        embedder([s]).cpu().numpy()[rows]
        for s, rows in zip(sequences, by_protein, strict=True)
        if rows.any()
    ]
    arrays = encode_windows(sequences, window)[chosen], np.concatenate(vectors), targets[chosen]
    windows, embeddings, is_site = map(torch.from_numpy, arrays)
    return Sample(windows, embeddings, is_site, family[layout.owners[chosen]])


def _fit_stack(sample: Sample, group: str, job: Job) -> Stack:
    """The meta-model learns from scores of sites that the branches did not train on."""
    torch.manual_seed(job.seed)
    epochs, runtime = job.epochs or EPOCHS, job.runtime
    folds = sample.folds(_FOLDS, job.seed)
    out_of_fold = torch.empty(len(folds), 2)
    with progress(f"Training the {group} stack") as report:
        for fold in range(_FOLDS):
            branches = fit_branches(sample.take(folds != fold), epochs, runtime)
            out_of_fold[folds == fold] = branch_logits(
                branches, sample.take(folds == fold), runtime
            )
            report(fold + 1, _FOLDS + 1)
        branches = fit_branches(sample, epochs, runtime)
    return Stack(*branches, fit_meta(out_of_fold, sample.is_site)).cpu().eval()


def fit_branches(
    sample: Sample, epochs: int, runtime: Runtime
) -> tuple[WindowBranch, LanguageBranch]:
    window, language = (
        WindowBranch(sample.windows.shape[1]),
        LanguageBranch(sample.embeddings.shape[1]),
    )
    return (
        fit_branch(window, sample.windows, sample.is_site, epochs, runtime),
        fit_branch(language, sample.embeddings, sample.is_site, epochs, runtime),
    )


def fit_branch(
    branch: _Module, inputs: Tensor, is_site: Tensor, epochs: int, runtime: Runtime
) -> _Module:
    branch.to(runtime.device).train()
    epochs = max(epochs, _LEAST_STEPS // -(-len(inputs) // _BATCH_SITES))
    batches = [
        rows for _ in range(epochs) for rows in torch.randperm(len(inputs)).split(_BATCH_SITES)
    ]
    optimizer = torch.optim.AdamW(branch.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, len(batches), pct_start=0.1)
    for rows in batches:
        with _autocast(runtime):
            logits = branch(inputs[rows].to(runtime.device))
        F.binary_cross_entropy_with_logits(logits, is_site[rows].to(runtime.device)).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return branch.eval()


def branch_logits(branches: Sequence[nn.Module], sample: Sample, runtime: Runtime) -> Tensor:
    """A column for the window branch, and one for the language branch."""
    pairs = zip(branches, (sample.windows, sample.embeddings), strict=True)
    return torch.stack([logits_of(branch, inputs, runtime) for branch, inputs in pairs], 1)


@torch.no_grad()
def logits_of(branch: nn.Module, inputs: Tensor, runtime: Runtime) -> Tensor:
    with _autocast(runtime):
        return torch.cat([branch(part.to(runtime.device)).cpu() for part in inputs.split(1024)])


def fit_meta(base_logits: Tensor, is_site: Tensor) -> MetaModel:
    meta = MetaModel()
    # It starts as the mean of the two scores: from a random start, both hidden units often die.
    meta.load_state_dict(
        {
            "hidden.weight": torch.eye(2),
            "hidden.bias": torch.zeros(2),
            "output.weight": torch.tensor([[-1.0, -1.0], [1.0, 1.0]]),
            "output.bias": torch.tensor([1.0, -1.0]),
        }
    )
    optimizer = torch.optim.Adam(meta.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _META_STEPS)
    for rows in torch.randint(len(is_site), (_META_STEPS, 2048)):
        F.binary_cross_entropy_with_logits(meta(base_logits[rows]), is_site[rows]).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return meta


def _autocast(runtime: Runtime) -> torch.autocast:
    return torch.autocast(runtime.device.type, torch.bfloat16, runtime.precision == "bf16")
