"""How far to trust the peptide of each accepted PSM. docs/methods/sites.md has the formulas."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, encode
from lmphos.columns.frames import collect
from lmphos.searches.psms import TOOL_FDR
from lmphos.searches.results import Results

# A sequence with one number of phosphates, wherever they are
PHOSPHOPEPTIDE = ["sequence_id", "n_phosphates"]


def identification_doubts(accepted: Results, decoys: pa.Table) -> tuple[pl.Series, float]:
    """Each accepted PSM's chance of being wrong, and how many phosphopeptide PSMs are."""
    psms = _confidence_of(accepted).with_row_index("psm_id")
    return _psm_errors(psms), _count_wrong_psms(psms, accepted, decoys)


def _psm_errors(psms: pl.DataFrame) -> pl.Series:
    errors = psms.select(pl.coalesce("engine_pep", "q_value_or_assumed")).to_series()
    ranked = psms.filter("is_phospho", pl.col("q_value").is_not_null())
    for _, search in ranked.select("psm_id", "search", "q_value").group_by("search"):
        errors.scatter(search["psm_id"], error_probabilities(search["q_value"].to_numpy()))
    return errors


def _count_wrong_psms(psms: pl.DataFrame, accepted: Results, decoys: pa.Table) -> float:
    """A search holds as many wrong phosphopeptide PSMs as its worst q-value or its decoys imply."""
    searches = psms.group_by("search").agg(
        worst=pl.col("q_value_or_assumed").max(), n_phospho=pl.col("is_phospho").sum()
    )
    decoys = decoys.filter((pc.field("n_phosphates") > 0) & pc.field("set_aside").is_null())
    passing = (
        accepted.origins(decoys)
        .with_columns(q_value=pl.Series(decoys["q_value"]))
        .join(searches, "search")
        .filter(pl.col("q_value") <= pl.col("worst"))
    )
    searches = searches.join(passing.group_by("search").len("n_decoys"), "search", "left")
    n_wrong = pl.max_horizontal(pl.col("worst") * pl.col("n_phospho"), "n_decoys")
    return float(searches.select(n_wrong.sort().sum()).item())


def _confidence_of(results: Results) -> pl.DataFrame:
    # A table with no q-values was filtered at some rate up to the usual one. The rate that the
    # user asks for has changed nothing in it.
    q_value, pep = pl.col("q_value").fill_nan(None), pl.col("engine_pep").fill_nan(None)
    assumed = pl.when(pep.is_null()).then(TOOL_FDR / 2).otherwise(TOOL_FDR)
    return pl.DataFrame(results.psms.select(["q_value", "engine_pep", "n_phosphates"])).select(
        results.origins(results.psms)["search"],
        q_value,
        pep,
        q_value_or_assumed=pl.coalesce(q_value, assumed),
        is_phospho=pl.col("n_phosphates") > 0,
    )


def error_probabilities(q_values: Floats) -> Floats:
    """Each PSM's chance of being wrong: the slope of wrong PSMs (q · n) against accepted ones (n).

    Isotonic regression pools neighbouring steps until the slope never falls.
    """
    from scipy.optimize import isotonic_regression

    codes, distinct = encode(q_values)
    order = np.argsort(distinct.to_numpy())
    levels, sizes = distinct.to_numpy()[order], np.bincount(codes)[order]
    slopes = np.diff(levels * np.cumsum(sizes), prepend=0) / sizes
    return isotonic_regression(slopes, weights=sizes).x.clip(0, 1)[np.argsort(order)][codes]


def peptide_errors(psms: pl.DataFrame, n_wrong: float) -> pl.DataFrame:
    """For each PHOSPHOPEPTIDE, the chance that all its PSMs are wrong, given each one's `error`."""
    by_peptide = psms.lazy().filter(pl.col("n_sites") > 0).group_by(PHOSPHOPEPTIDE)
    peptides = collect(by_peptide.agg(n_psms=pl.len(), best=pl.col("error").min()))
    peptides = peptides.sort("n_psms", "best")  # sums then come out the same in any order
    n_psms, best = (peptides[name].cast(pl.Float64).to_numpy() for name in ("n_psms", "best"))
    return peptides.select(PHOSPHOPEPTIDE).with_columns(
        peptide_error=identification_errors(n_psms, best, n_wrong)
    )


def identification_errors(n_psms: Floats, best_errors: Floats, n_wrong: float) -> Floats:
    """odds = scale · (the best PSM's odds + a floor) / PSMs³, for each peptide.

    The scale is that at which the false peptides hold the `n_wrong` wrong PSMs. True PSMs pile up
    on the same peptides as runs are added, and wrong ones scatter, so a peptide seen once grows
    more doubtful.
    """
    if not (n_wrong > 0 and len(n_psms)):
        return np.zeros(len(n_psms))
    best = best_errors.clip(max=0.9)
    odds = (best / (1 - best) + 0.02 * n_wrong / n_psms.sum()) / n_psms**3
    low, high = -20.0, 60.0
    for _ in range(30):
        scale = (low + high) / 2
        chance = odds / (odds + np.exp(-scale))
        low, high = (scale, high) if chance @ n_psms < n_wrong else (low, scale)
    return chance
