"""MaxQuant's `evidence.txt`, `msms.txt`, `modificationSpecificPeptides.txt` and site table."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.columns.text import holds
from lmphos.files.cells import split_names
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modified import ANYWHERE, Peptides
from lmphos.peptides.notation import peptides_of, split_tags
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.intensities import Intensities, channel_titles
from lmphos.readers.listed_modifications import with_listed
from lmphos.readers.localization import inline_probabilities
from lmphos.readers.scores import Ranking
from lmphos.readers.site_cells import (
    another_modification,
    best_probabilities,
    position_lists,
    probability_roles,
    skip_other_residues,
    windows_in,
)
from lmphos.readers.site_values import Titled, batches_with_values, titled, with_match_types
from lmphos.schemas.psms import SPECTRA, SPECTRUM

_FLAGS = {
    "decoy": ["Reverse", "Decoy"],
    "contaminant": ["Potential contaminant", "Contaminant"],
}
_PSM_ROLES = _FLAGS | {
    "peptide": ["Modified sequence"],
    "run": ["Raw file"],
    "sample": ["Experiment"],
    "scan": ["MS/MS scan number", "Scan number"],
    "type": ["Type"],
    "charge": ["Charge"],
    "minutes": ["Retention time"],
    "proteins": ["Proteins"],
    "leading": ["Leading proteins", "Leading razor protein"],
    "razor": ["Leading razor protein", "Leading proteins"],
    "score": ["Score"],
    "pep": ["PEP"],
    "identified": ["Identified"],  # msmsScans.txt has the rejected matches too
}
_PEPTIDE_ROLES = _PSM_ROLES | {"peptide": ["Sequence"], "modifications": ["Modifications"]}
_SITE_ROLES = _FLAGS | {
    "proteins": ["Proteins"],
    "positions": ["Positions within proteins"],
    "protein": ["Protein"],
    "position": ["Position"],
    "residue": ["Amino acid"],
    "offset": ["Position in peptide"],
    "window": ["Sequence window"],
}
_PROBABILITIES = r"phospho(?:rylation)?[a-z]{0,8}probabilities"


def read_psms(sheet: Sheet) -> Draft:
    sheet.require(_PSM_ROLES["peptide"], "give evidence.txt or msms.txt as MaxQuant wrote it")
    advice = "keep the column 'Phospho (STY) Probabilities'"
    return _read_matches(sheet, _PSM_ROLES, sheet.matching(_PROBABILITIES), advice)


def read_peptides(sheet: Sheet) -> Draft:
    """A row is a peptide with its numbers of modifications, and names its best spectrum."""
    return _read_matches(sheet, _PEPTIDE_ROLES, [], "give evidence.txt, which says where they are")


def _peptides(rows: Rows) -> Peptides:
    peptides = peptides_of(rows)
    if "modifications" not in rows:
        return peptides
    lists = split_names(each_distinct(rows.text("modifications"), _each_modification), ";")
    return with_listed(
        peptides, lists, lambda name: (0 if "N-term" in name else ANYWHERE, "", name)
    )


def _each_modification(cell: str) -> str:
    """`Oxidation (M),2 Phospho (STY)` with an item for each of the three."""
    counted = re.findall(r"\s*(?:(\d{1,2})\s+)?((?:[^,;(]|\([^)]*\)+)+)", cell)
    names = [name for n, name in counted for _ in range(int(n or 1))]
    return ";".join(name for name in names if name.lower() != "unmodified")


def _read_matches(
    sheet: Sheet, roles: dict[str, list[str]], localizers: list[str], advice: str
) -> Draft:
    draft = Draft(is_filtered=True, ranking=Ranking("Score", 1), localization_advice=advice)
    for key in map(column_key, localizers):
        if named := re.fullmatch(r"phospho(?:rylation)?([styhkrdeca]+)probabilities", key):
            draft.other_residues |= set(named[1].upper())

    intensities = _intensities(sheet, draft)

    def of_precursor(rows: Rows) -> dict[str, Any]:
        columns = {name: rows.text(name) for name in ("run", "sample")}
        return columns | {"charge": rows.integers("charge"), **intensities.of(rows)}

    def identified(batch: Rows) -> Rows:
        is_transfer = flags_of(pc.match_substring(batch.text("type"), "MATCH", ignore_case=True))
        if "type" not in batch and "scan" in batch:
            is_transfer = flags_of(batch.text("scan").is_null())
        rows = intensities.transfer(batch, is_transfer, _peptides, of_precursor)
        # An empty cell is not `Unmodified`.
        return draft.skip_empty(rows, "modifications") if "modifications" in rows else rows

    titles = {title: [title] for title in localizers}
    batches = map(identified, sheet.batches({**roles, **titles, **intensities.roles}))
    for rows, peptides in draft.parsed(batches, _peptides):
        if localizers:
            # A search may have `Phospho (ST)` and `Phospho (Y)`, each with its column.
            first, *more = (inline_probabilities(peptides, rows.text(t)) for t in localizers)
            peptides = peptides.localized(sum(more, first))
        proteins = pc.coalesce(rows.text("proteins"), rows.text("leading"))
        # msms.txt has no flag, and evidence.txt's follows the leading protein.
        leads_contaminant = pc.starts_with(proteins, "CON__")
        draft.is_dia |= holds(rows.text("type"), "DIA")
        draft.add(
            rows,
            peptides,
            {"Score": rows.numbers("score")},
            spectrum=rows.integers("scan").cast(pa.string()),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.replacing("proteins", proteins).lists("proteins"),
            leading_protein=rows.text("razor"),
            passes_threshold=rows.flags("identified") if "identified" in rows else None,
            is_decoy=rows.stated_flags("decoy"),
            is_contaminant=rows.flags("contaminant")
            if "contaminant" in rows
            else leads_contaminant,
            engine_pep=np.minimum(rows.numbers("pep"), 1),
            **of_precursor(rows),
        )
    return draft


def _intensities(sheet: Sheet, draft: Draft) -> Intensities:
    if not sheet.has("Modified sequence"):  # those of a table of peptides are sums over runs
        return Intensities(sheet, draft)
    reporters = channel_titles(sheet, r"reporterintensitycorrected(\d+)", r"reporterintensity(\d+)")
    if reporters:
        kind = SPECTRUM if sheet.has("Scan number") else SPECTRA
        return Intensities(sheet, draft, channels=reporters, kind=kind)
    return Intensities(sheet, draft, ["Intensity"], channel_titles(sheet, "intensity([lmh])"))


def site_columns(sheet: Sheet) -> list[Titled]:
    """Reporter ions, or else labels, or else plain intensities, or else ratios."""
    run = r"(?:[ ._](?P<run>.+))?"
    # An experiment may be called `L` too.
    has_labels = sheet.has("Intensity H") and not sheet.matching("(?:score|identificationtype)h")
    columns = (
        titled(sheet, rf"reporter.intensity.corrected.(?P<channel>\d+){run}")
        or titled(sheet, rf"reporter.intensity.(?P<channel>\d+){run}")
        or (titled(sheet, rf"intensity.(?P<channel>[lmh]){run}") if has_labels else [])
        or titled(sheet, f"intensity{run}")
        or titled(sheet, r"(?P<run>ratio.[hm].[lm].normali[sz]ed.*)", is_ratio=True)
    )
    return with_match_types(sheet, columns, "Identification type {}")


def read_sites(sheet: Sheet) -> Draft:
    localizers = sheet.matching(_PROBABILITIES)
    _check_modification(sheet, localizers)
    remedy = "give Phospho (STY)Sites.txt with the columns that MaxQuant wrote"
    if not (probabilities := probability_roles(sheet, "Localization prob")):
        sheet.require(["Localization prob"], remedy)
    if not (sheet.has("Protein") and sheet.has("Position")):
        for role in ("proteins", "positions"):
            sheet.require(_SITE_ROLES[role], remedy)
    counts = sheet.matching(r"numberofphospho[a-z]*")
    draft = Draft(is_filtered=True, is_site_table=True)
    roles = _SITE_ROLES | probabilities | {"peptide": localizers, "count": counts}
    for batch in batches_with_values(sheet, draft, roles, site_columns(sheet)):
        rows = skip_other_residues(draft, batch)
        # Decoys have only the leading protein.
        has_all = pc.and_(rows.text("proteins").is_valid(), rows.text("positions").is_valid())
        for many, one in (("proteins", "protein"), ("positions", "position")):
            rows = rows.replacing(many, pc.if_else(has_all, rows.text(many), rows.text(one)))
        proteins = rows.lists("proteins")
        peptide, offset = _peptide_and_offset(rows)
        fewest = pc.replace_substring_regex(rows.text("count"), ";.*", "")
        draft.add_sites(
            rows,
            proteins=proteins,
            leading_protein=rows.text("protein"),
            positions=position_lists(rows, "positions", proteins),
            residue=pc.utf8_upper(rows.text("residue")),
            peptide=peptide,
            offset=offset,
            n_phosphates=rows.replacing("count", fewest).integers("count"),
            probability=best_probabilities(rows, probabilities),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
        )
    return draft


def _check_modification(sheet: Sheet, localizers: list[str]) -> None:
    """By its columns or, where a user has dropped those, by its name."""
    if localizers:
        return
    wanted = "Phospho (STY)Sites.txt"
    others = sheet.matching(
        r"(?!.*locali[sz]ation).+probabilities|numberof(?!phospho|scans|data).+"
    )
    if others:
        raise another_modification(sheet, f"it has {others[0]!r}", wanted)
    named = re.search(r"(.+ ?\(.+\)) ?Sites", sheet.file_name)
    if named and "phos" not in named[1].lower():
        raise another_modification(sheet, f"{named[1]}, by its name", wanted)


def _peptide_and_offset(rows: Rows) -> tuple[pa.Array, pa.Array]:
    """The peptide, or else the first protein's sequence window."""
    peptides, offsets = (
        split_tags(rows.text("peptide"), rows.fail).sequences,
        rows.integers("offset"),
    )
    has_peptide = pc.and_(pc.not_equal(peptides, ""), offsets.is_valid())
    windows, centres = windows_in(rows, "window")
    return pc.if_else(has_peptide, peptides, windows), pc.if_else(has_peptide, offsets, centres)


PSMS = Format(
    lambda keys: "rawfile" in keys and bool(keys & {"modifiedsequence", "sequence"}), read_psms
)
PEPTIDES = Format(
    lambda keys: (
        {"sequence", "modifications"} <= keys
        and bool(keys & {"massfractionalpart", "uniquegroups", "evidenceids", "charges"})
        and "modifiedsequence" not in keys
    ),
    read_peptides,
)
SITES = Format(
    lambda keys: (
        "positionswithinproteins" in keys
        or ({"localizationprob", "aminoacid"} <= keys and "position" in keys)
    ),
    read_sites,
    joins_files=False,
)
