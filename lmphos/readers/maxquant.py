"""MaxQuant's `evidence.txt`, `msms.txt` and `Phospho (STY)Sites.txt`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.readers.draft import Draft, Format
from lmphos.readers.localization import inline_probabilities
from lmphos.readers.notation import parse_peptides, split_tags
from lmphos.readers.scores import Ranking
from lmphos.readers.site_tables import position_lists, skip_other_residues
from lmphos.tables.arrays import flags_of
from lmphos.tables.sheet import Rows, Sheet
from lmphos.tables.text_columns import holds

_FLAGS = {
    "decoy": ["Reverse", "Decoy"],
    "contaminant": ["Potential contaminant", "Contaminant"],
}
_PSM_ROLES = _FLAGS | {
    "peptide": ["Modified sequence"],
    "run": ["Raw file"],
    "scan": ["MS/MS scan number", "Scan number"],
    "type": ["Type"],
    "charge": ["Charge"],
    "minutes": ["Retention time"],
    "proteins": ["Proteins"],
    "leading": ["Leading proteins", "Leading razor protein"],
    "score": ["Score"],
    "pep": ["PEP"],
}
_SITE_ROLES = _FLAGS | {
    "proteins": ["Proteins"],
    "positions": ["Positions within proteins"],
    "protein": ["Protein"],
    "position": ["Position"],
    "residue": ["Amino acid"],
    "probability": ["Localization prob"],
    "offset": ["Position in peptide"],
    "window": ["Sequence window"],
}
_PROBABILITIES = r"phospho(?:rylation)?[a-z]{0,8}probabilities"


def read_psms(sheet: Sheet) -> Draft:
    sheet.require(_PSM_ROLES["peptide"], "give evidence.txt or msms.txt as MaxQuant wrote it")
    localizers = sheet.matching(_PROBABILITIES)
    draft = Draft(
        is_filtered=True,
        ranking=Ranking("Score", 1),
        localization_advice="keep the column 'Phospho (STY) Probabilities'",
    )
    for batch in sheet.batches(_PSM_ROLES | {title: [title] for title in localizers}):
        is_transfer = flags_of(pc.match_substring(batch.text("type"), "MATCH", ignore_case=True))
        if "type" not in batch and "scan" in batch:
            is_transfer = flags_of(batch.text("scan").is_null())
        rows = draft.having(draft.skip(batch, is_transfer, "match_between_runs"), "peptide")
        peptides = parse_peptides(rows.text("peptide"), rows.fail)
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
            run=rows.text("run"),
            spectrum=rows.integers("scan").cast(pa.string()),
            charge=rows.integers("charge"),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.replacing("proteins", proteins).lists("proteins"),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant")
            if "contaminant" in rows
            else leads_contaminant,
            engine_pep=np.minimum(rows.numbers("pep"), 1),
        )
    return draft


def read_sites(sheet: Sheet) -> Draft:
    localizers = sheet.matching(_PROBABILITIES)
    if not localizers and (others := sheet.matching(r".+probabilities")):
        raise InputError(
            f"{sheet.name} lists sites of another modification (it has {others[0]!r}); "
            "give Phospho (STY)Sites.txt"
        )
    remedy = "give Phospho (STY)Sites.txt with the columns that MaxQuant wrote"
    sheet.require(_SITE_ROLES["probability"], remedy)
    if not (sheet.has("Protein") and sheet.has("Position")):
        for role in ("proteins", "positions"):
            sheet.require(_SITE_ROLES[role], remedy)
    counts = sheet.matching(r"numberofphospho[a-z]*")
    draft = Draft(is_filtered=True, is_site_table=True)
    for batch in sheet.batches(_SITE_ROLES | {"peptide": localizers, "count": counts}):
        rows = skip_other_residues(draft, batch, batch.text("residue"))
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
            positions=position_lists(rows, "positions", proteins),
            residue=pc.utf8_upper(rows.text("residue")),
            peptide=peptide,
            offset=offset,
            n_phosphates=rows.replacing("count", fewest).integers("count"),
            probability=rows.fractions("probability"),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
        )
    return draft


def _peptide_and_offset(rows: Rows) -> tuple[pa.Array, pa.Array]:
    """The peptide, or else the first protein's sequence window."""
    peptides, offsets = (
        split_tags(rows.text("peptide"), rows.fail).sequences,
        rows.integers("offset"),
    )
    has_peptide = pc.and_(pc.not_equal(peptides, ""), offsets.is_valid())
    windows = pc.utf8_upper(pc.replace_substring_regex(rows.text("window"), ";.*", ""))
    widths = pc.utf8_length(windows)
    padding = pc.subtract(widths, pc.utf8_length(pc.utf8_ltrim(windows, "_")))
    centres = pc.subtract(pc.divide(pc.add(widths, 1), 2), padding).cast(pa.int32())
    return (
        pc.if_else(has_peptide, peptides, pc.utf8_trim(windows, "_")),
        pc.if_else(has_peptide, offsets, centres),
    )


PSMS = Format(
    lambda keys: "rawfile" in keys and bool(keys & {"modifiedsequence", "sequence"}), read_psms
)
SITES = Format(
    lambda keys: (
        "positionswithinproteins" in keys
        or ({"localizationprob", "aminoacid"} <= keys and "position" in keys)
    ),
    read_sites,
)
