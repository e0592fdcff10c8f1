"""Proteome Discoverer's table of PSMs, exported as text, with or without ptmRS."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.readers.draft import Draft, Format, run_names
from lmphos.readers.listed_modifications import terminus, with_listed
from lmphos.readers.localization import listed_percentages
from lmphos.readers.notation import parse_peptides
from lmphos.tables.arrays import Flags, flags_of
from lmphos.tables.sheet import Rows, Sheet

_ROLES = {
    "peptide": ["Sequence", "Annotated Sequence"],
    "modifications": ["Modifications"],
    "proteins": ["Protein Accessions", "Master Protein Accessions", "Protein Group Accessions"],
    "run": ["Spectrum File", "File ID"],
    "scan": ["First Scan"],
    "charge": ["Charge"],
    "minutes": ["RT [min]", "RT in min"],
    "rank": ["Rank", "Search Engine Rank"],
    "ambiguity": ["PSM Ambiguity"],
    "confidence": ["Confidence", "Confidence Level"],
    "contaminant": ["Contaminant"],
    "q": ["Percolator q-Value", "q-Value"],
    "pep": ["Percolator PEP", "PEP"],
    "Percolator SVMScore": ["Percolator SVMScore"],
    "XCorr": ["XCorr"],
    "Ion Score": ["Ions Score", "IonScore"],
    "Amanda Score": ["Amanda Score"],
}
_SCORES = ("Percolator SVMScore", "XCorr", "Ion Score", "Amanda Score")
_ADVICE = "add the IMP-ptmRS node, and show 'ptmRS: Phospho Site Probabilities' before exporting"
_LOCALIZER = r"(?:impptmrs|ptmrs|phosphors)(?:[a-z]?\d+)?"


def read(sheet: Sheet) -> Draft:
    remedy = "in File > Export > To Text, tick PSMs, with this column shown in the table"
    for role in ("peptide", "modifications"):
        sheet.require(_ROLES[role], remedy)
    if not sheet.has(*_ROLES["scan"], *_ROLES["run"]) and sheet.matching(r"x?psms|numberofpsms"):
        raise InputError(f"{sheet.name} is a table of peptide groups; export the PSMs table")
    every_site = sheet.matching(rf"{_LOCALIZER}(?:phospho(?:rylation)?(?:sty)?)?siteprobabilities")
    best_sites = sheet.matching(rf"{_LOCALIZER}bestsiteprobabilities")
    draft = Draft(is_filtered=True, localization_advice=_ADVICE)
    for batch in sheet.batches(_ROLES | {"sites": every_site, "best_sites": best_sites}):
        rows = draft.having(batch, "peptide")
        # Lower case marks any modification, so only the list says which.
        peptides = parse_peptides(pc.utf8_upper(rows.text("peptide")), rows.fail)
        peptides = with_listed(peptides, rows.lists("modifications"), _modification)
        written = pc.coalesce(rows.text("sites"), rows.text("best_sites"))
        # Its own choice among a spectrum's hits outranks their order.
        is_lower = (rows.numbers("rank") > 1) & ~_is_one_of(rows, "ambiguity", "selected")
        is_lower |= _is_one_of(rows, "ambiguity", "rejected", "unconsidered")
        draft.add(
            rows,
            peptides.localized(listed_percentages(peptides, written)),
            {name: rows.numbers(name) for name in _SCORES if name in rows},
            run=run_names(rows.text("run")),
            spectrum=rows.integers("scan").cast(pa.string()),
            charge=rows.integers("charge"),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.lists("proteins"),
            rank=is_lower + 1,
            is_doubted=_is_one_of(rows, "confidence", "low", "medium"),
            is_contaminant=rows.flags("contaminant"),
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.numbers("pep"),
        )
    return draft


def _is_one_of(rows: Rows, role: str, *words: str) -> Flags:
    return flags_of(pc.is_in(pc.utf8_lower(rows.text(role)), pa.array(words)))


def _modification(item: str) -> tuple[int, str, str] | None:
    """`S6(Phospho)`, `N-Term(TMT6plex)`, `N-Term(Prot)(Met-loss+Acetyl)`."""
    found = re.fullmatch(r"(?:([A-Z])(\d{1,6})|(?i:([NC])-Term(?:\(Prot\))?))\((.+)\)", item)
    if found is None:
        return None
    return terminus(found[3]) if found[3] else int(found[2]), (found[1] or "").strip("X"), found[4]


_KEYS = {"annotatedsequence", "psmambiguity", "masterproteinaccessions", "identifyingnode"}

PSMS = Format(lambda keys: bool(keys & _KEYS) or {"firstscan", "modifications"} <= keys, read)
