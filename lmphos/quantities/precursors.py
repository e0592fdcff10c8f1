"""The features of PSM tables: each precursor once in a run and channel, each peak in one isomer."""

from collections import Counter

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, numbers_of, ranks_of
from lmphos.columns.frames import best_rows, group, is_among
from lmphos.quantities.features import Features
from lmphos.quantities.intensity_rows import ACCEPTED, REPEATED_PEAK, IntensityRows
from lmphos.quantities.peptidoforms import Peptidoforms
from lmphos.readers.runs import scans_of
from lmphos.schemas.core import FEATURE_SITES, FEATURES
from lmphos.schemas.psms import PEAK
from lmphos.sites.merging import Merged

# What is read of the PSM table.
PSM_COLUMNS = [
    *("source", "run", "sample", "spectrum", "charge", "peptide", "peptidoform", "n_phosphates"),
    *("accepted", "set_aside", "is_decoy", "is_contaminant", "score", "q_value"),
    *("intensity", "further_intensities"),
]
_ION = ["run", "isomers", "charge"]


def has_intensities(psms: pa.Table) -> bool:
    further = pc.list_value_length(psms["further_intensities"])
    return psms["intensity"].null_count < len(psms) or bool(pc.max(further).as_py())


def precursor_features(merged: Merged, psms: pa.Table) -> Features:
    """`psms` has the rows of the results that were merged, accepted or not."""
    if not has_intensities(psms):
        return Features()
    forms = Peptidoforms.of(merged, psms)
    found = IntensityRows.of(psms, forms, merged.mapped.results.fdr)
    rows, left_out = found.rows, Counter[str]()

    def drop(flags: Flags, reason: str) -> pl.DataFrame:
        left_out[reason] += int(flags.sum())
        return rows.filter(~flags) if flags.any() else rows

    rows = drop(~forms.is_mapped[rows["form"].to_numpy()], "unmapped")
    rows = drop(~forms.is_quantified[rows["form"].to_numpy()], "not_localized")
    rows = rows.with_columns(isomers=forms.isomers.astype(np.uint32)[rows["form"].to_numpy()])
    if (rows["kind"] != PEAK).any():
        rows = drop(_is_lesser_view(rows), "given_twice")
        rows = drop(_repeats_spectrum(rows, psms), "spectrum_of_another_match")
    rows = drop(_is_claimed_by_rival(rows, forms), "peak_of_another_isomer")

    charges = rows["charge"].to_numpy().astype(np.int64).clip(0, 255)
    feature, precursors = ranks_of(rows["form"].to_numpy().astype(np.int64) * 256 + charges)
    values = _once_each(rows, feature, len(found.measurements))
    is_peak = rows["kind"] == PEAK
    left_out["precursor_repeated"] += int(is_peak.sum()) - int(values["is_peak"].sum())
    described = pl.DataFrame({"form": precursors // 256, "charge": precursors % 256})
    sites = described.with_row_index("feature_id").join(forms.sites, "form")
    sites = sites.with_columns(peptidoform=pl.Series(forms.names)[sites["form"]])
    return Features(found.measurements, FEATURES.of(values), FEATURE_SITES.of(sites), left_out)


def _is_lesser_view(rows: pl.DataFrame) -> Flags:
    """A run's sums over spectra hold its single spectra, and its reporter ions its peaks."""
    kinds = pl.col("kind").to_physical()
    if rows.select(kinds.min() == kinds.max()).item():
        return np.zeros(len(rows), bool)
    return rows.select(kinds < kinds.max().over("run")).to_series().to_numpy()


def _repeats_spectrum(rows: pl.DataFrame, psms: pa.Table) -> Flags:
    """Reporter ions go to the best of the matches that a spectrum has."""
    is_own = (pl.col("kind") != PEAK) & ~pl.col("is_of_another_run")
    own = rows.lazy().filter(is_own).select("row", "run", "standing", "certainty")
    matches = own.filter(pl.col("row").ne_missing(pl.col("row").shift())).collect()  # in order
    taken = psms.select(["spectrum", "score", "peptidoform"]).take(matches["row"].to_arrow())
    matches = matches.with_columns(
        scan=pl.Series(scans_of(taken["spectrum"])),
        score=np.nan_to_num(numbers_of(taken["score"]), nan=-np.inf),
        peptidoform=pl.Series(taken["peptidoform"]),
    )
    rivals = matches.drop_nulls("scan").filter(pl.len().over("run", "scan") > 1)
    best = rivals.sort("standing", "score", "certainty", "peptidoform", descending=True)
    losers = best.filter(~pl.struct("run", "scan").is_first_distinct())["row"]
    return rows.select(is_own & pl.col("row").is_in(losers.implode())).to_series().to_numpy()


def _is_claimed_by_rival(rows: pl.DataFrame, forms: Peptidoforms) -> Flags:
    """Equal intensities of two isomers are one peak, which goes to the better supported.

    A DIA peak that went to another isomer's row comes back only if no isomer is left in its run.
    """
    n_forms = np.bincount(forms.isomers, forms.is_quantified[:-1])
    is_open = (n_forms[rows["isomers"].to_numpy()] > 1) | (
        rows["standing"] == REPEATED_PEAK
    ).to_numpy()
    is_lost = np.zeros(len(rows), bool)
    if not is_open.any():
        return is_lost
    support = np.bincount(rows["form"].to_numpy(), (rows["standing"] == ACCEPTED).to_numpy())
    numbered = rows.with_row_index().filter(pl.col("kind") == PEAK)
    rivals = numbered.filter(pl.Series(is_open)[numbered["index"]])

    def losers(claims: pl.DataFrame, peak: list[str]) -> np.ndarray:
        peaks = group(*claims.select(peak))[0]
        claims = claims.with_columns(peak=peaks).filter(pl.Series(np.bincount(peaks)[peaks] > 1))
        claims = claims.with_columns(
            support=support[claims["form"].to_numpy()], name=pl.Series(forms.names)[claims["form"]]
        )
        best = best_rows(claims, ["peak"], ["standing", "certainty", "support", "name"])
        return claims.filter(~is_among(claims, best, ["peak", "form"]))["index"].to_numpy()

    returning = rivals.filter(pl.col("standing") == REPEATED_PEAK)
    if len(returning):
        is_taken = is_among(returning, numbered.filter(pl.col("standing") > REPEATED_PEAK), _ION)
        is_lost[returning.filter(is_taken)["index"].to_numpy()] = True
        is_lost[losers(returning, _ION)] = True
    rivals = rivals.filter(pl.col("standing") > REPEATED_PEAK)
    is_lost[losers(rivals, ["measurement", "isomers", "charge", "intensity"])] = True
    return is_lost


def _once_each(rows: pl.DataFrame, feature: np.ndarray, n_measurements: int) -> pl.DataFrame:
    """A precursor's largest peak, an identified one if there is any; or its reporter ions' sum."""
    cell, cells = ranks_of(feature * n_measurements + rows["measurement"].to_numpy())
    intensity, is_peak = rows["intensity"].to_numpy(), (rows["kind"] == PEAK).to_numpy()
    # Identified is 2, unknown 1 and transferred 0.
    origin = (2 - 2 * rows["transferred"].cast(pl.Int8)).fill_null(1).to_numpy().astype(np.int8)
    best_origin, has_peak = np.zeros(len(cells), np.int8), np.zeros(len(cells), bool)
    np.maximum.at(best_origin, cell, origin)
    has_peak[cell] = is_peak
    values = np.zeros(len(cells))
    if is_peak.any():
        np.maximum.at(values, cell, intensity * (is_peak & (origin == best_origin[cell])))
    if not is_peak.all():
        values += np.bincount(cell, intensity * ~is_peak, len(cells))
    features, measurements = np.divmod(cells, n_measurements)
    return pl.DataFrame(
        {
            "feature_id": features,
            "measurement": measurements,
            "value": values,
            "transferred": pl.Series([True, None, False])[best_origin],
            "is_peak": has_peak,
        }
    )
