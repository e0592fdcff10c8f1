"""The accepted rows of search results, placed in the FASTA, with an account of those that fail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.evidence.site_tables import PlacedSites, place_site_rows
from lmphos.proteins.mapping import Mapping, map_peptides
from lmphos.proteins.proteome import Proteome
from lmphos.tables.arrays import Flags, Indexes, flags_of, group
from lmphos.tables.results import FileSummary, Results

# One file among several is judged on its own only if it has this many distinct peptides.
_ENOUGH_TO_JUDGE = 20
# Only these columns are kept, so that the whole PSM table need not stay in memory.
_OF_EVERY_PSM = ("source", "n_phosphates", "is_decoy", "set_aside", "q_value")
_OF_ACCEPTED_PSMS = (
    *("source", "source_row", "run", "spectrum", "retention_time", "peptide", "n_phosphates"),
    *("candidates", "localization_kind", "false_localization_rate", "accepted"),
    *("q_value", "q_value_before", "engine_pep"),
)


@dataclass(frozen=True)
class MappedResults:
    results: Results  # with a few columns of its PSMs
    psms: pa.Table  # the accepted ones
    psm_file: Indexes  # into `results.files`
    mapping: Mapping
    listed: PlacedSites  # the accepted site rows
    unmapped_psms: pa.Table  # accepted, and with every column

    @classmethod
    def of(cls, results: Results, proteome: Proteome) -> "MappedResults":
        everything, accepted = results.psms, flags_of(results.psms["accepted"])

        def accepted_rows(names: Sequence[str]) -> pa.Table:
            table = everything.select([name for name in names if name in everything.column_names])
            return table if accepted.all() else table.filter(accepted)

        mapping = map_peptides(accepted_rows(["peptide", "proteins", "is_decoy"]), proteome)
        unmapped = accepted.copy()
        unmapped[accepted] = _is_unmapped(mapping)
        psms = accepted_rows(_OF_ACCEPTED_PSMS)
        mapped = cls(
            replace(results, psms=everything.select(_OF_EVERY_PSM)),
            psms,
            _files_of(psms, results),
            mapping,
            place_site_rows(results.site_rows.filter(results.site_rows["accepted"]), proteome),
            everything.filter(unmapped),
        )
        mapped._check_fasta()
        return mapped

    def files_of(self, rows: pa.Table) -> Indexes:
        return _files_of(rows, self.results)

    def protein_names(self) -> list[str]:
        """The proteins with accepted evidence, in the FASTA's order."""
        proteins = self.mapping.proteome.proteins
        return [proteins[n].name for n in np.union1d(self.mapping.protein, self.listed.protein)]

    def file_summaries(self) -> list[FileSummary]:
        """Each file's summary, with the rows that have no place taken out of `accepted`."""
        mapping, listed, results = self.mapping, self.listed, self.results
        file = np.r_[self.psm_file, self.files_of(listed.rows)]
        renamed = np.r_[mapping.renamed[mapping.entry], listed.renamed]
        contaminant = np.r_[mapping.contaminant[mapping.entry], listed.contaminant]
        restated = np.r_[np.zeros(len(self.psms), bool), listed.restated]

        def count(flags: Flags) -> list[int]:
            return np.bincount(file[flags], minlength=len(results.files)).tolist()

        lost = {"unmapped": count(np.r_[self._unmapped()]), "contaminant": count(contaminant)}
        noted = {"mapped_by_sequence": count(renamed), "position_from_fasta": count(restated)}
        summaries = []
        for number, summary in enumerate(results.files):
            outcomes = Counter(summary.outcomes)
            for outcome, counts in lost.items():
                outcomes[outcome] += counts[number]
                outcomes["accepted"] -= counts[number]
            notes = {note: counts[number] for note, counts in noted.items() if counts[number]}
            summaries.append(replace(summary, outcomes=dict(outcomes), notes=summary.notes | notes))
        return summaries

    def unmapped_rows(self) -> pa.Table:
        """The accepted PSMs, and then the site rows, that have no place in the FASTA."""
        tables = [self.unmapped_psms]
        if len(self.listed.rows):
            tables.append(self.listed.rows.filter(self._unmapped()[1]))
        return pa.concat_tables(tables, promote_options="default").replace_schema_metadata()

    def _unmapped(self) -> tuple[Flags, Flags]:
        return _is_unmapped(self.mapping), ~self.listed.mapped & ~self.listed.contaminant

    def _check_fasta(self) -> None:
        psms, site_rows = self._unmapped()
        _, first = group(self.psm_file, self.mapping.sequence[self.mapping.entry])
        file = np.r_[self.psm_file[first], self.files_of(self.listed.rows)]
        missing = np.r_[psms[first], site_rows]
        files = self.results.files
        n_all = np.bincount(file, minlength=len(files))
        n_missing = np.bincount(file[missing], minlength=len(files))
        judged = (n_all >= _ENOUGH_TO_JUDGE) | (2 * n_missing.sum() > n_all.sum())
        for number in np.flatnonzero(judged & (2 * n_missing > n_all)):
            what = "sites" if files[number].is_site_table else "peptides"
            raise InputError(
                f"{n_missing[number]:,} of the {n_all[number]:,} accepted {what} of "
                f"{files[number].source} are not in {self.mapping.proteome.origin['name']}: it "
                "looks like the wrong FASTA; give the one that was searched"
            )


def _is_unmapped(mapping: Mapping) -> Flags:
    return ~mapping.mapped & ~mapping.contaminant[mapping.entry]


def _files_of(rows: pa.Table, results: Results) -> Indexes:
    sources = pa.array([file.source for file in results.files], pa.string())
    return pc.index_in(rows["source"], sources).to_numpy().astype(np.int64)
