"""The experiments of Pakhrin 2023, on the backbone of `lmphossite-esm2`.

They use the balanced S/T sites of a subsample of the human training proteins. Folds keep each
cluster of proteins whole, which the paper's do not.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from benchmarks.measure import DATA, ROOT, print_table
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.backbones import Backbone, Embedder
from lmphos.prediction.models.catalog import find_model
from lmphos.prediction.models.lmphossite import WINDOW, WindowBranch
from lmphos.prediction.models.scorer import Runtime
from lmphos.training import stacks
from lmphos.training.embeddings import fill_cache
from lmphos.training.label_files import read_labels
from lmphos.training.metrics import ScoredSites
from lmphos.training.plots import draw_curves

FIGURES = ROOT / "docs" / "figures"
FOLDS = 10
WINDOWS = (15, 21, 31, 41, 51, 61)


def scored(sample: stacks.Sample, logits: torch.Tensor, folds: np.ndarray) -> ScoredSites:
    probability = logits.sigmoid().numpy()
    return ScoredSites.of(sample.is_site.numpy(), probability, probability > 0.5, folds, folds)


def narrowed(sample: stacks.Sample, window: int) -> stacks.Sample:
    margin = (sample.windows.shape[1] - window) // 2
    return replace(sample, windows=sample.windows[:, margin : margin + window])


def cross_validate(sample: stacks.Sample, runtime: Runtime) -> tuple[dict[str, ScoredSites], tuple]:
    folds = sample.folds(FOLDS, 0)
    base, stacked = torch.empty(len(folds), 2), torch.empty(len(folds))
    for fold in range(FOLDS):
        branches = stacks.fit_branches(sample.take(folds != fold), stacks.EPOCHS, runtime)
        base[folds == fold] = stacks.branch_logits(branches, sample.take(folds == fold), runtime)
    for fold in range(FOLDS):
        meta = stacks.fit_meta(base[folds != fold], sample.is_site[folds != fold])
        stacked[folds == fold] = meta(base[folds == fold]).detach()
    parts = {"window": base[:, 0], "language model": base[:, 1], "stack": stacked}
    curves = {name: scored(sample, logits, folds) for name, logits in parts.items()}
    return curves, (branches, sample.take(folds == FOLDS - 1))


def fold_table(curves: dict[str, ScoredSites]) -> Iterator[list[str]]:
    for name, sites in curves.items():
        by_fold = [sites.where(sites.protein == fold).metrics() for fold in range(FOLDS)]
        values = np.array([[m[key] for key in ("mcc", "auc", "aupr", "recall")] for m in by_fold])
        yield [
            name,
            *(f"{m:.3f} ± {s:.3f}" for m, s in zip(values.mean(0), values.std(0), strict=True)),
        ]


def window_sweep(sample: stacks.Sample, runtime: Runtime) -> Iterator[list[object]]:
    """On one split, four fifths against one."""
    folds = sample.folds(5, 0)
    for window in WINDOWS:
        training, held_out = (
            narrowed(sample, window).take(rows) for rows in (folds > 0, folds == 0)
        )
        branch = stacks.fit_branch(
            WindowBranch(window), training.windows, training.is_site, stacks.EPOCHS, runtime
        )
        logits = stacks.logits_of(branch, held_out.windows, runtime)
        metrics = scored(held_out, logits, folds[folds == 0]).metrics()
        yield [window, f"{metrics['mcc']:.3f}", f"{metrics['auc']:.3f}"]


@torch.no_grad()
def draw_features(branches: tuple, held_out: stacks.Sample) -> None:
    sample = held_out.take(np.random.default_rng(0).permutation(len(held_out.family))[:1500])
    window, language = (branch.cpu() for branch in branches)
    views = {
        "ESM-2 vectors": sample.embeddings.float(),
        "Language branch, last layer": language.features(sample.embeddings),
        "Window branch, last layer": window.features(sample.windows),
    }
    figure = Figure(figsize=(12, 4), layout="constrained")
    for axes, (title, features) in zip(figure.subplots(1, 3), views.items(), strict=True):
        points = TSNE(random_state=0, max_iter=500).fit_transform(features.numpy())
        for value, label in ((0, "other S/T"), (1, "known site")):
            axes.scatter(*points[sample.is_site.numpy() == value].T, s=5, alpha=0.6, label=label)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(FIGURES / "lmphossite_tsne.png", dpi=80)


@click.command(help=__doc__)
@click.option("--every", default=8, help="Take one in this many training proteins.")
@click.option("--cache", type=Path, help="The embeddings that `lmphos train --cache` kept.")
def main(every: int, cache: Path | None) -> None:
    torch.manual_seed(0)
    proteins = read_labels(DATA / "sites" / "human.parquet").split("train")[::every]
    with tempfile.TemporaryDirectory() as folder:
        runtime = replace(choose_runtime(), embedding_cache=cache or Path(folder))
        embedder = Embedder(
            Backbone(**find_model("lmphossite-esm2").card.settings["backbone"]), runtime
        )
        fill_cache(embedder, [protein.sequence for protein in proteins])
        sample = stacks.balanced_sample(proteins, "ST", embedder, 0, max(WINDOWS))
    print(f"{len(sample.family):,} residues of {len(proteins):,} proteins\n")
    curves, last_fold = cross_validate(narrowed(sample, WINDOW), runtime)
    print_table(["part", "MCC", "AUC", "AUPR", "recall"], fold_table(curves))
    print_table(["window", "MCC", "AUC"], window_sweep(sample, runtime))
    FIGURES.mkdir(exist_ok=True)
    title = "Balanced 10-fold cross-validation, S/T"
    draw_curves(curves, title, FIGURES / "lmphossite_curves.png", "png")
    draw_features(*last_fold)


if __name__ == "__main__":
    main()
