"""The experiment of Gao et al. (2009), on the serines of the Arabidopsis training split."""

from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import matthews_corrcoef, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold

from benchmarks.measure import DATA, ROOT, print_table
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.gao2009.features import (
    ALPHABET,
    DISORDER_SPANS,
    FLANK,
    GROUPS,
    NEIGHBOUR_SHARES,
    Neighbours,
    Sites,
    composition,
    feature_matrix,
    site_windows,
)
from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import SiteLayout
from lmphos.training.gao2009 import draw_balanced, new_svm, site_disorder
from lmphos.training.labels import site_targets

N_POSITIVES = 1671
N_FOLDS = 10
IS_SITE = np.arange(2 * N_POSITIVES) < N_POSITIVES
ALL_THREE = {"all three": slice(None)}
CLASSES = {"phosphoserine": (IS_SITE, "tab:red"), "other serine": (~IS_SITE, "tab:blue")}


class Repeat(NamedTuple):
    """Each site's features and decision values come from the fold that held it out."""

    sites: Sites
    features: np.ndarray
    values: dict[str, np.ndarray]


def one_of_each_cluster(proteins: pd.DataFrame) -> pd.DataFrame:
    """At random, but a phosphoprotein where the cluster has one."""
    shuffled = proteins.sample(frac=1, random_state=0)
    with_sites_first = shuffled.sort_values("sites", key=lambda c: c.map(len) == 0, kind="stable")
    return with_sites_first.drop_duplicates("cluster")


def draw_samples(proteins: pd.DataFrame, repeats: int) -> list[Sites]:
    """For each repeat, positives and then negatives, all at least 12 residues from an end."""
    sequences = proteins["sequence"].str.replace("*", "X").to_numpy()
    rows = zip(proteins["protein"], sequences, proteins["sites"], proteins["ignore"], strict=True)
    targets = np.concatenate(
        [
            site_targets(Protein(name, text), sites, "S", ignore)
            for name, text, sites, ignore in rows
        ]
    )
    windows, owners = site_windows(sequences), SiteLayout.of(sequences).owners
    targets[(windows == ALPHABET.index("_")).any(1)] = np.nan
    generator = np.random.default_rng(0)
    draws = [draw_balanced(windows, targets, N_POSITIVES, generator) for _ in range(repeats)]

    needed = np.unique(owners[np.concatenate(draws)])
    disorder = np.full((len(windows), len(DISORDER_SPANS)), np.nan)
    disorder[np.isin(owners, needed)] = site_disorder(sequences[needed], choose_runtime("cpu"))
    return [Sites(windows, disorder).take(drawn) for drawn in draws]


def cross_validate(sites: Sites, groups: dict[str, slice], seed: int) -> Repeat:
    held_out = np.empty((len(IS_SITE), GROUPS["composition"].stop))
    values = {name: np.empty(len(IS_SITE)) for name in groups}
    for train, test in StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed).split(
        IS_SITE, IS_SITE
    ):
        known, is_site = sites.windows[train], IS_SITE[train]
        features = feature_matrix(sites, Neighbours(known[is_site], known[~is_site]))
        held_out[test] = features[test]
        for name, columns in groups.items():
            svm = new_svm().fit(features[train, columns], is_site)
            values[name][test] = svm.decision_function(features[test, columns])
    return Repeat(sites, held_out, values)


def run(proteins: pd.DataFrame, groups: dict[str, slice], repeats: int) -> list[Repeat]:
    samples = draw_samples(proteins, repeats)
    return [cross_validate(sites, groups, seed) for seed, sites in enumerate(samples)]


def aucs(repeats: list[Repeat], name: str) -> np.ndarray:
    return np.array([roc_auc_score(IS_SITE, repeat.values[name]) for repeat in repeats])


def table_row(label: str, repeats: list[Repeat], name: str) -> list[str]:
    called = np.array([repeat.values[name] > 0 for repeat in repeats])
    area = aucs(repeats, name)
    rates = [called[:, IS_SITE].mean(), 1 - called[:, ~IS_SITE].mean()]
    mcc = np.mean([matthews_corrcoef(IS_SITE, calls) for calls in called])
    beaten = f"{(aucs(repeats, 'all three') > area).sum()} of {len(area)}" if name in GROUPS else ""
    figures = (f"{figure:.3f}" for figure in (*rates, mcc))
    return [label, f"{area.mean():.3f} ± {area.std():.3f}", *figures, beaten]


def draw_roc(repeats: list[Repeat]) -> Figure:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes = figure.subplots()
    grid = np.linspace(0, 1, 201)
    for name in reversed(repeats[0].values):
        curves = [np.interp(grid, *roc_curve(IS_SITE, r.values[name])[:2]) for r in repeats]
        label = f"{name}: AUC {aucs(repeats, name).mean():.3f}"
        axes.plot(grid, np.mean(curves, 0), label=label)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False, loc="lower right")
    return figure


def draw_features(repeat: Repeat) -> Figure:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    neighbours, disorder = figure.subplots(1, 2)
    places = np.arange(len(NEIGHBOUR_SHARES))
    for shift, (label, (chosen, colour)) in zip((-0.18, 0.18), CLASSES.items(), strict=True):
        features = repeat.features[chosen]
        neighbours.boxplot(
            features[:, GROUPS["neighbours"]],
            positions=places + shift,
            widths=0.3,
            showfliers=False,
            patch_artist=True,
            boxprops={"facecolor": colour, "alpha": 0.6},
            medianprops={"color": "black"},
        )
        at_site = features[:, GROUPS["disorder"].start]
        disorder.hist(at_site, 20, range=(0, 1), color=colour, alpha=0.6, label=label)
    neighbours.axhline(1, linestyle=":", color="grey")
    neighbours.set_xticks(places, [f"{100 * share:g}%" for share in NEIGHBOUR_SHARES])
    neighbours.set(xlabel="k, as a share of the training set", ylabel="Neighbour score")
    disorder.set(xlabel="Disorder at the serine", ylabel="Sites")
    disorder.legend(frameon=False)
    return figure


def enrichment(repeats: list[Repeat]) -> pd.Series:
    """log2 of each residue's share around phosphoserines over its share around other serines."""
    shares = np.mean([composition(repeat.sites.windows) for repeat in repeats], 0)
    shares[:, ALPHABET.index("S")] -= 1 / (2 * FLANK + 1)  # the site itself
    ratios = shares[IS_SITE].mean(0) / shares[~IS_SITE].mean(0)
    return pd.Series(np.log2(ratios), list(ALPHABET[: len(ratios)])).sort_values(ascending=False)


def draw_enrichment(ratios: pd.Series) -> Figure:
    figure = Figure(figsize=(5.5, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.bar(ratios.index, ratios, color=np.where(ratios > 0, "tab:red", "tab:blue"), alpha=0.6)
    axes.set(xlabel="Residue within 12 of the serine", ylabel="log2 (phosphoserine / other)")
    return figure


def report(distinct: list[Repeat], homologous: list[Repeat], folder: Path) -> None:
    rows = [table_row(name, distinct, name) for name in distinct[0].values]
    rows.append(table_row("all three, homologues left in", homologous, "all three"))
    header = ["features", "AUC", "sensitivity", "specificity", "MCC", "repeats won by all three"]
    print_table(header, rows)
    folder.mkdir(parents=True, exist_ok=True)
    figures = {
        "roc": draw_roc(distinct),
        "features": draw_features(distinct[0]),
        "residues": draw_enrichment(enrichment(distinct)),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"gao2009_{name}.png", dpi=90)


@click.command(help=__doc__)
@click.option("--repeats", default=10)
@click.option("--repeats-with-homologues", default=2)
@click.option("--figures", type=Path, default=ROOT / "docs" / "figures")
def main(repeats: int, repeats_with_homologues: int, figures: Path) -> None:
    proteins = pd.read_parquet(DATA / "sites" / "arabidopsis.parquet").query("split == 'train'")
    distinct = run(one_of_each_cluster(proteins), GROUPS | ALL_THREE, repeats)
    homologous = run(proteins, ALL_THREE, repeats_with_homologues)
    report(distinct, homologous, figures)


if __name__ == "__main__":
    main()
