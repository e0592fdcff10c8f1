"""The accepted rows of search results, placed in the FASTA, with an account of those that fail."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, flags_of, group
from lmphos.errors import InputError
from lmphos.peptides.mapping import Mapping, map_peptides
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import Proteome
from lmphos.searches.results import FileSummary, Results
from lmphos.sites.site_tables import PlacedSites, place_site_rows

log = logging.getLogger(__name__)

# A few sequences change with each release of a database. More than this has a cause.
_USUAL_LOSS = 0.02
# One file among several is judged on its own only if it has this many distinct peptides.
_ENOUGH_TO_JUDGE = 20
_SPECIES = re.compile(r"_([A-Z][A-Z0-9]{2,4})$")  # as in `sp|P62996|TRA2B_MOUSE`
_ACCESSION = re.compile(r"[|_]|\d{5}|^[A-Z]\d[A-Z0-9]{3}\d")
# Only these columns are kept, so that the whole PSM table need not stay in memory.
_OF_EVERY_PSM = ("source", "n_phosphates", "is_decoy", "set_aside", "q_value")
_OF_ACCEPTED_PSMS = (
    *("source", "source_row", "run", "spectrum", "retention_time", "peptide", "n_phosphates"),
    *("candidates", "localization_kind", "false_localization_rate", "n_other_places", "accepted"),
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
            results.file_numbers(psms),
            mapping,
            place_site_rows(results.site_rows.filter(results.site_rows["accepted"]), proteome),
            everything.filter(unmapped),
        )
        mapped._check_fasta()
        return mapped

    def protein_names(self) -> list[str]:
        """The proteins with accepted evidence, in the FASTA's order."""
        proteins = self.mapping.proteome.proteins
        return [proteins[n].name for n in np.union1d(self.mapping.protein, self.listed.protein)]

    def file_summaries(self) -> list[FileSummary]:
        """Each file's summary, with the rows that have no place taken out of `accepted`."""
        mapping, listed, results = self.mapping, self.listed, self.results
        file = np.r_[self.psm_file, results.file_numbers(listed.rows)]
        renamed = np.r_[mapping.renamed[mapping.entry], listed.renamed]
        contaminant = np.r_[mapping.contaminant[mapping.entry], listed.contaminant]
        restated = np.r_[np.zeros(len(self.psms), bool), listed.restated]

        def count(flags: Flags) -> list[int]:
            return np.bincount(file[flags], minlength=len(results.files)).tolist()

        lost = {"unmapped": count(np.r_[self._unmapped()]), "contaminant": count(contaminant)}
        if listed.ambiguous.any():
            lost["ambiguous_gene"] = count(np.r_[np.zeros(len(self.psms), bool), listed.ambiguous])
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
            tables.append(self.listed.rows.filter(self._unmapped()[1] | self.listed.ambiguous))
        return pa.concat_tables(tables, promote_options="default").replace_schema_metadata()

    def _unmapped(self) -> tuple[Flags, Flags]:
        listed = self.listed
        return _is_unmapped(self.mapping), ~listed.mapped & ~listed.contaminant & ~listed.ambiguous

    def warn_of_losses(self) -> None:
        if n_ambiguous := self.listed.ambiguous.sum():
            log.warning(
                "%s sites are left out as ambiguous: their gene has several proteins with that "
                "residue at that position; add a column `window`, or give accessions",
                f"{n_ambiguous:,}",
            )
        lost = np.r_[self._unmapped()]
        if lost.sum() > _USUAL_LOSS * len(lost):
            log.warning(
                "%s of the %s accepted rows (%.0f%%) are not in %s, and are left out: %s",
                *(f"{lost.sum():,}", f"{len(lost):,}", 100 * lost.mean()),
                *(self.mapping.proteome.origin["name"], self._likely_cause()),
            )

    def _likely_cause(self) -> str:
        """Of the rows that have no place, by the first protein that each names."""
        lists = (
            self.unmapped_psms["proteins"],
            self.listed.rows["proteins"].filter(self._unmapped()[1]),
        )
        firsts = (pc.list_flatten(pc.list_slice(names, 0, 1)).drop_null() for names in lists)
        counts = Counter(name for names in firsts for name in names.to_pylist())
        proteome = self.mapping.proteome
        index = NameIndex(proteome, np.ones(len(proteome.proteins), bool))
        absent = Counter(
            {n: k for n, k in counts.items() if not (index.find(n) or index.find_gene(n))}
        )
        if not counts:
            return "give the FASTA that was searched"
        if 2 * absent.total() < counts.total():
            return (
                "most name proteins that it has with another sequence, so it is probably from "
                "another release; give the FASTA that was searched"
            )
        example = absent.most_common(1)[0][0]
        if len(lists[1]) and not index.has_genes and not _ACCESSION.search(example):
            return (
                f"names such as {example} look like genes, and its headers name no gene; give a "
                "FASTA with GN= in its headers, as UniProt's are, or add a column `window`"
            )
        species = Counter(
            found[1] for name in absent.elements() if (found := _SPECIES.search(name))
        )
        origin = "".join(
            f" of {code}" for code, n in species.most_common(1) if 2 * n > absent.total()
        )
        return (
            f"most name proteins{origin} that it lacks, such as {example}, so another organism or "
            "database was probably searched too; add its FASTA with a further --fasta"
        )

    def _check_fasta(self) -> None:
        psms, site_rows = self._unmapped()
        _, first = group(self.psm_file, self.mapping.sequence[self.mapping.entry])
        file = np.r_[self.psm_file[first], self.results.file_numbers(self.listed.rows)]
        missing = np.r_[psms[first], site_rows]
        files = self.results.files
        n_all = np.bincount(file, minlength=len(files))
        n_missing = np.bincount(file[missing], minlength=len(files))
        judged = (n_all >= _ENOUGH_TO_JUDGE) | (2 * n_missing.sum() > n_all.sum())
        for number in np.flatnonzero(judged & (2 * n_missing > n_all)):
            what = "sites" if files[number].is_site_table else "peptides"
            cause = self._likely_cause()
            raise InputError(
                f"{n_missing[number]:,} of the {n_all[number]:,} accepted {what} of "
                f"{files[number].source} are not in {self.mapping.proteome.origin['name']}: "
                + (cause if "GN=" in cause else f"it looks like the wrong FASTA; {cause}")
            )


def _is_unmapped(mapping: Mapping) -> Flags:
    return ~mapping.mapped & ~mapping.contaminant[mapping.entry]
