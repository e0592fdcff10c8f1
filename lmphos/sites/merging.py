"""Accepted PSMs and site rows, joined to predictions: the Sites and Evidence tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of, max_by, nullable, numbers_of
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.schemas.sites import EVIDENCE
from lmphos.searches.psms import TOOL_FDR, count_phosphates
from lmphos.searches.results import Results
from lmphos.sites.calls import COVERED, LOCALIZED, call_candidates
from lmphos.sites.localization import localize
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.site_errors import error_probabilities
from lmphos.sites.tally import Identifications, Tally

_ROWS_AT_ONCE = 1_000_000
_PSM_COLUMNS = ("source", "source_row", "run", "spectrum", "peptide", "n_phosphates")


class Merged:
    """`predict` gives the prediction rows of the named proteins, in the FASTA's order."""

    def __init__(
        self,
        mapped: MappedResults,
        predict: Callable[[list[str]], pa.Table],
        min_localization: float,
    ) -> None:
        self.mapped = mapped
        predictions = predict(mapped.protein_names())
        found = localize(mapped.psms, mapped.mapping, predictions)
        calls = call_candidates(mapped.psms, found, min_localization)
        self._tally = Tally(mapped.psms, found, calls, mapped.listed, min_localization)
        columns = self._tally.columns(_identifications(mapped), _coverage_known(mapped))
        self.sites = pa.table(
            [*predictions.columns, *columns.columns],
            names=[*predictions.column_names, *columns.column_names],
        )

    def results(self) -> Results:
        """The results, with what mapping and localization did entered in each file's summary."""
        mapped, found = self.mapped, self._tally.found
        candidates, moved, n_files = found.candidates, found.moved, len(mapped.results.files)

        def by_residue(flags: Flags) -> list[dict[str, int]]:
            residue = found.sites.residue[candidates.site[flags]]
            cells = np.bincount(
                mapped.psm_file[candidates.psm[flags]] * 3 + residue, None, n_files * 3
            )
            return [
                dict(zip(SITE_RESIDUES, row, strict=True)) for row in cells.reshape(-1, 3).tolist()
            ]

        left, arrived = by_residue(candidates.assigned & ~found.placed), by_residue(found.arrived)
        n_moved = np.bincount(mapped.psm_file[moved], minlength=n_files).tolist()
        files = []
        for number, file in enumerate(mapped.file_summaries()):
            if (factors := found.residue_factors.get(file.source)) is not None:
                localization = {
                    "moved_psms": n_moved[number],
                    "moved_from": left[number],
                    "moved_to": arrived[number],
                    "residue_factors": dict(
                        zip(SITE_RESIDUES, factors.round(3).tolist(), strict=True)
                    ),
                }
                file = replace(file, details={**file.details, "localization": localization})
            files.append(file)
        return replace(mapped.results, files=files)

    def leading_sites(self) -> pa.Table:
        """`source_row` of each placed site row, and the row of `sites` for its leading protein."""
        listed = self.mapped.listed
        source_rows = listed.rows["source_row"].to_numpy()[listed.row]
        rows, first = np.unique(source_rows, return_index=True)
        return pa.table({"source_row": rows, "site": self._tally.listed_row[first]})

    def evidence(self) -> Iterator[pa.Table]:
        """In parts: a peptide that thousands of proteins share has rows for each of them."""
        found, mapping = self._tally.found, self.mapped.mapping
        sizes = found.candidates.count * mapping.n_places[mapping.entry]
        cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // _ROWS_AT_ONCE, prepend=-1))
        for start, end in zip(cuts, [*cuts[1:], len(sizes)], strict=False):
            yield self._psm_evidence(int(start), int(end))
        yield self._listed_evidence()

    def _psm_evidence(self, start: int, end: int) -> pa.Table:
        tally, mapping = self._tally, self.mapped.mapping
        found, candidates = tally.found, tally.candidates
        slots = np.arange(*np.searchsorted(candidates.psm, [start, end]))
        slots = slots[candidates.listed[slots] | (found.posterior[slots] > 1e-6)]
        which, row = tally.rows_of(candidates.site[slots])
        slots = slots[which]
        psm = candidates.psm[slots]
        psms = self.mapped.psms.select(_PSM_COLUMNS).slice(start, end - start).take(psm - start)
        return self._evidence_rows(
            row,
            **{name: psms[name] for name in _PSM_COLUMNS},
            offset=found.sites.layout.positions[candidates.site[slots]],
            ms_probability=nullable(candidates.probability[slots]),
            posterior=found.posterior[slots].round(9),
            assigned=candidates.assigned[slots],
            localized=tally.calls.status[slots] == LOCALIZED,
            placed=found.placed[slots],
            prior_choice=found.prior_choice[slots],
            shared=mapping.shared[mapping.entry[psm]],
        )

    def _listed_evidence(self) -> pa.Table:
        tally, listed = self._tally, self.mapped.listed
        rows = listed.rows.take(listed.row)
        names = ("source", "source_row", "run", "peptide", "offset", "n_phosphates")
        is_site = (tally.listed_status > COVERED) & ~flags_of(rows["is_candidate"])
        return self._evidence_rows(
            tally.listed_row,
            **{name: rows[name] for name in names},
            spectrum=pa.nulls(len(rows)),
            ms_probability=rows["probability"],
            posterior=rows["probability"],
            assigned=is_site,
            localized=tally.listed_status == LOCALIZED,
            placed=is_site,
            prior_choice=pa.nulls(len(rows)),
            shared=listed.shared[listed.row],
        )

    def _evidence_rows(self, rows: np.ndarray, **columns: object) -> pa.Table:
        sites = self.sites.select(["protein", "position", "residue"]).take(rows)
        columns |= dict(zip(sites.column_names, sites.columns, strict=True))
        return pa.table({name: columns[name] for name in EVIDENCE.names}).cast(EVIDENCE)


def _identifications(mapped: MappedResults) -> Identifications:
    """A search holds as many wrong phosphopeptide PSMs as its worst q-value or its decoys imply."""
    results, psms = mapped.results, mapped.psms
    search, n_searches = results.search_numbers(psms), len(results.searches)
    q_values = numbers_of(psms["q_value"])
    phospho = count_phosphates(psms) > 0
    peps = numbers_of(psms["engine_pep"])
    # A table that gives neither was filtered at some rate up to the usual one. The rate that the
    # user asks for has changed nothing in it.
    assumed = np.where(np.isnan(peps), TOOL_FDR / 2, TOOL_FDR)
    worst = max_by(search, np.where(np.isnan(q_values), assumed, q_values), n_searches)

    decoys = results.psms.select(["source", "q_value", "n_phosphates", "set_aside"])
    decoys = decoys.filter(results.psms["is_decoy"])
    decoys = decoys.filter((pc.field("n_phosphates") > 0) & pc.field("set_aside").is_null())
    decoy_search = results.search_numbers(decoys)
    passed = numbers_of(decoys["q_value"]) <= worst[decoy_search]
    n_false = np.fmax(
        worst * np.bincount(search[phospho], minlength=n_searches),
        np.bincount(decoy_search[passed], minlength=n_searches),
    )
    errors = np.where(np.isnan(peps), assumed, peps)
    ranked = np.flatnonzero(phospho & ~np.isnan(q_values))
    ranked = ranked[np.argsort(search[ranked], kind="stable")]
    for rows in np.split(ranked, np.flatnonzero(np.diff(search[ranked])) + 1):
        if len(rows):
            errors[rows] = error_probabilities(q_values[rows])
    rescued = np.zeros(len(psms), bool)
    if "q_value_before" in psms.column_names:
        rescued = flags_of(pc.greater(psms["q_value_before"], results.fdr))
    return Identifications(errors, rescued, float(n_false.sum()))


def _coverage_known(mapped: MappedResults) -> Flags:
    """For each protein: whether some file with evidence on it lists all that it identified."""
    shows = np.array([file.shows_coverage for file in mapped.results.files], bool)
    known = np.zeros(len(mapped.mapping.proteome.proteins), bool)
    known[mapped.mapping.proteins_of(shows[mapped.psm_file])] = True
    return known
