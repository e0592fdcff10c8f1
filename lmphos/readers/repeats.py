"""One spectrum or DIA peak is one identification, however many files, isomers or assays list it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of, numbers_of, with_columns
from lmphos.columns.frames import best_rows, group
from lmphos.columns.ragged import greatest_item, owners_in
from lmphos.readers.runs import scans_of
from lmphos.readers.spectra import best_of_each, tie_breakers
from lmphos.searches.psms import count_phosphates, is_eligible
from lmphos.searches.results import Results
from lmphos.searches.summaries import FileSummary

# Isomers' assays have other fragments, so one peak's apex may be a cycle or two apart in them.
PEAK_SECONDS = 3.01
_REPEATED = "repeated_spectrum"


def with_spectra_once(results: Results) -> Results:
    """Of the rows that several searches have for one run, scan and peptide, one stays.

    It is an accepted one with localization probabilities. Failing that, the best judge decides,
    whether it accepts the match or not: to take the kinder of two verdicts would raise the FDR.
    """
    psms = results.psms
    rows, matches = _in_shared_runs(results, flags_of(psms["set_aside"].is_null()))
    if not len(rows):
        return results
    authority = np.array(list(map(_authority, results.files)))[results.file_numbers(psms)[rows]]
    accepted = flags_of(psms["accepted"])[rows]
    is_localized = flags_of(pc.equal(psms["localization_kind"].take(rows), "probability"))
    merit = np.where(accepted & is_localized, np.inf, authority)
    everything = np.ones(len(rows), bool)
    is_best = best_of_each(matches, merit, everything, accepted, tie_breakers(psms, rows))
    # A search's own rows, such as two charges of one scan, were told apart when it was read.
    search = results.search_numbers(psms)[rows]
    best_search = np.empty(len(rows), np.int64)
    best_search[matches[is_best]] = search[is_best]
    return _set_aside(results, rows[search != best_search[matches]], _REPEATED)


def with_spectra_in_each_search(results: Results) -> Results:
    """Undoes `with_spectra_once` where there are q-values, so that each search is whole again."""
    psms = results.psms
    is_repeat = flags_of(pc.equal(psms["set_aside"], _REPEATED))
    if not is_repeat.any():
        return results
    rows, matches = _in_shared_runs(results, is_repeat | flags_of(psms["set_aside"].is_null()))
    matches, q = group(matches, results.search_numbers(psms)[rows])[0], numbers_of(psms["q_value"])
    is_lost = ~np.isin(matches, matches[~is_repeat[rows]]) & ~np.isnan(q[rows])
    is_back = np.zeros(len(psms), bool)
    is_back[rows] = best_of_each(matches, -q[rows], is_lost, is_lost, tie_breakers(psms, rows))
    psms = with_columns(psms, set_aside=pc.if_else(is_back, None, psms["set_aside"]))
    accepted = flags_of(psms["accepted"]) | (is_back & (q <= results.fdr) & is_eligible(psms))
    return replace(results, psms=with_columns(psms, accepted=accepted))


def _authority(file: FileSummary) -> int:
    """Rescoring has seen most, and a competition on one raw score least."""
    if file.rescoring and file.rescoring.applied:
        return 2
    return int("competition" not in file.rule)


def _in_shared_runs(results: Results, is_entered: Flags) -> tuple[Indexes, Indexes]:
    """The entered targets of runs that several searches have, and a number for each match."""
    psms, nothing = results.psms, np.zeros(0, np.int64)
    if len(results.searches) < 2:
        return nothing, nothing
    runs = encode(psms["run"])[0]
    firsts = group(runs, results.search_numbers(psms))[1]
    is_entered = is_entered & flags_of(psms["spectrum"].is_valid()) & ~flags_of(psms["is_decoy"])
    rows = np.flatnonzero(is_entered & (np.bincount(runs[firsts])[runs] > 1))
    scans = scans_of(psms["spectrum"].take(rows))
    peptides = pc.replace_substring(psms["peptide"].take(rows), "I", "L")
    return rows, group(runs[rows], encode(scans)[0], encode(peptides)[0])[0]


def with_peaks_once(results: Results) -> Results:
    """Of the isomers that DIA reports list for one peak, the best localized stays.

    A peak is a run, peptide, charge, number of modifications and time. With no time, it is a
    placement, or a list of probabilities.
    """
    psms, is_dia = results.psms, np.array([file.is_dia for file in results.files], bool)
    if not is_dia.any():
        return results
    is_entered = is_dia[results.file_numbers(psms)] & is_eligible(psms)
    rows = np.flatnonzero(is_entered & (count_phosphates(psms) > 0))
    codes = [encode(psms[name].take(rows))[0] for name in ("run", "peptide", "charge")]
    ions = group(*codes, count_phosphates(psms)[rows])[0]
    is_shared = np.bincount(ions)[ions] > 1
    rows, ions = rows[is_shared], ions[is_shared]
    if not len(rows):
        return results
    found = psms.select(["peptidoform", "retention_time", "candidates"]).take(rows)
    ions = group(ions, pc.count_substring(found["peptidoform"], "[").to_numpy())[0]
    seconds = numbers_of(found["retention_time"])
    order = np.lexsort((seconds, ions))
    is_new = (np.diff(ions[order]) != 0) | ~(np.diff(seconds[order]) <= PEAK_SECONDS)
    by_time = np.empty(len(rows), np.int64)
    by_time[order] = np.cumsum(np.r_[0, is_new])

    owners, candidates = owners_in(found["candidates"]), pc.list_flatten(found["candidates"])
    probability = numbers_of(pc.struct_field(candidates, "probability"))
    assigned = flags_of(pc.struct_field(candidates, "assigned"))
    certainty = np.nan_to_num(-greatest_item(owners[assigned], -probability[assigned], len(rows)))
    accepted, q = flags_of(psms["accepted"])[rows], numbers_of(psms["q_value"])[rows]
    is_kept = np.ones(len(rows), bool)

    def keep_best(peaks: Indexes, is_entered: Flags) -> None:
        is_entered = is_entered & is_kept
        rivals = pl.DataFrame({"peak": peaks, "accepted": accepted, "certainty": certainty})
        rivals = rivals.with_row_index().filter(is_entered)
        rivals = best_rows(rivals, ["peak"], ["accepted", "certainty"])
        is_open = np.isin(np.arange(len(rows)), rivals["index"].to_numpy())
        is_best = best_of_each(peaks, -q, is_open, is_open, tie_breakers(psms, rows))
        is_kept[is_entered & ~is_best] = False

    keep_best(by_time, ~np.isnan(seconds))
    if (is_timeless := np.isnan(seconds)).any():
        keep_best(group(ions, encode(found["peptidoform"])[0])[0], is_timeless)
        numbers = pa.ListArray.from_arrays(
            np.searchsorted(owners, np.arange(len(rows) + 1)).astype(np.int32),
            pa.array(probability).cast(pa.string()),
        )
        is_listed = np.bincount(owners, ~assigned & ~np.isnan(probability), len(rows)) > 0
        keep_best(group(ions, encode(pc.binary_join(numbers, ","))[0])[0], is_timeless & is_listed)
    return _set_aside(results, rows[~is_kept], "repeated_peak")


def _set_aside(results: Results, rows: Indexes, reason: str) -> Results:
    psms, is_repeat = results.psms, np.zeros(len(results.psms), bool)
    is_repeat[rows] = True
    psms = with_columns(
        psms,
        accepted=flags_of(psms["accepted"]) & ~is_repeat,
        set_aside=pc.if_else(is_repeat, reason, psms["set_aside"]),
    )
    return replace(results, psms=psms)
