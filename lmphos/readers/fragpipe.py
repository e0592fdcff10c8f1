"""FragPipe's `psm.tsv`, its `MSstats.csv` and its tables of sites."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.draft import Draft, Format, run_names
from lmphos.readers.listed_modifications import signed, terminus, with_listed
from lmphos.readers.localization import inline_probabilities
from lmphos.readers.modifications import PHOSPHO, proforma_name
from lmphos.readers.notation import parse_peptides
from lmphos.readers.peptides import Peptides
from lmphos.readers.scores import Ranking
from lmphos.readers.site_tables import position_lists, skip_other_residues
from lmphos.tables.arrays import flags_of
from lmphos.tables.cells import as_text, split_names
from lmphos.tables.read_ahead import read_ahead
from lmphos.tables.sheet import Rows, Sheet
from lmphos.tables.text_columns import joined, nth_items

_PSM_ROLES = {
    "spectrum": ["Spectrum"],
    "peptide": ["Peptide"],
    "assigned": ["Assigned Modifications"],
    "modified": ["Modified Peptide"],
    "charge": ["Charge"],
    "seconds": ["Retention"],
    "protein": ["Protein", "Protein ID"],
    "mapped": ["Mapped Proteins"],
    "q": ["Qvalue"],
    "decoy": ["Is Decoy"],
    "contaminant": ["Is Contaminant"],
    "Hyperscore": ["Hyperscore"],
    "Expectation": ["Expectation"],
    "probability": ["Probability", "PeptideProphet Probability"],
}
_MSSTATS_ROLES = {
    "peptide": ["PeptideSequence"],
    "proteins": ["ProteinName"],
    "charge": ["PrecursorCharge"],
    "run": ["Run"],
    "intensity": ["Intensity"],
}
_SITE_ROLES = {
    "index": ["Index"],
    "proteins": ["Protein", "Protein ID"],
    "peptides": ["Peptide"],
    "probability": ["Best Localization Probability", "Best Localization"],
}


def read_psms(sheet: Sheet) -> Draft:
    remedy = "give psm.tsv with the columns that FragPipe wrote"
    sheet.require(_PSM_ROLES["peptide"], remedy)
    sheet.require(_PSM_ROLES["assigned"] + _PSM_ROLES["modified"], remedy)
    localizers = _localizers(sheet)
    draft = Draft(
        is_filtered=True,
        ranking=Ranking("Hyperscore", 1),
        localization_advice="run PTMProphet (Validation tab), which adds the column STY:79.9663",
    )
    for batch in sheet.batches(_PSM_ROLES | localizers):
        rows = draft.having(batch, "peptide")
        if "assigned" in rows:
            bare = parse_peptides(rows.text("peptide"), rows.fail)
            items = pc.replace_substring(rows.text("assigned"), "),", ");")
            peptides = with_listed(bare, split_names(items, ";"), _assigned_modification)
        else:
            written = pc.coalesce(rows.text("modified"), rows.text("peptide"))
            peptides = parse_peptides(written, rows.fail)
        spectra = rows.text("spectrum")
        runs = nth_items(pc.split_pattern(spectra, ".", max_splits=3, reverse=True), -4)
        proteins = pc.binary_join_element_wise(
            rows.text("protein"), rows.text("mapped"), ",", null_handling="replace"
        )
        draft.add(
            rows,
            _localized(peptides, rows, localizers),
            {name: rows.numbers(name) for name in ("Hyperscore", "Expectation") if name in rows},
            run=runs,
            spectrum=spectra,
            charge=rows.integers("charge"),
            retention_time=rows.numbers("seconds"),
            proteins=split_names(proteins, ","),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
            engine_q_value=rows.fractions("q"),
            engine_pep=np.round(1 - rows.fractions("probability"), 12).clip(0),
        )
    return draft


def _assigned_modification(item: str) -> tuple[int, str, str] | None:
    found = re.fullmatch(r"(?:(\d{1,6})([A-Z])|(?i:([nc])(?:-?term)?))\((.+)\)", item)
    if found is None:
        return None
    position = terminus(found[3]) if found[3] else int(found[1])
    return position, found[2] or "", signed(found[4])


def _localizers(sheet: Sheet) -> dict[str, list[str]]:
    """PTMProphet's columns for phosphate: `STY:79.9663`, or `STY.79.966331` after R."""
    titles = [
        title
        for title in sheet.header
        if (found := re.fullmatch(r"(?i)([a-z]+)[:._ ]+(\d+)[._,](\d+)", title))
        and set(found[1].upper()) & set("STY")
        and proforma_name(f"+{found[2]}.{found[3]}", found[1][0].upper()) == PHOSPHO
    ]
    titles = titles or sheet.matching("phosphositelocalization")
    return {title: [title] for title in titles}


def _localized(peptides: Peptides, rows: Rows, localizers: dict[str, list[str]]) -> Peptides:
    if not localizers:
        return peptides
    first, *more = (inline_probabilities(peptides, rows.text(title)) for title in localizers)
    return peptides.localized(sum(more, first))


def read_msstats(sheet: Sheet) -> Draft:
    """A row is a precursor in a run, seen there or not."""
    for role in ("peptide", "run", "intensity"):
        sheet.require(_MSSTATS_ROLES[role], "give MSstats.csv as FragPipe wrote it")
    localizers = _localizers(sheet)
    draft = Draft(is_filtered=True, repeat_reason="fragment_row")

    def observed(batch: Rows) -> tuple[Rows, Peptides]:
        rows = draft.having(batch, "peptide")
        is_localized = np.zeros(len(rows), bool)
        for title in localizers:
            is_localized |= flags_of(rows.text(title).is_valid())
        is_seen = (rows.numbers("intensity") > 0) | is_localized
        rows = draft.skip(rows, ~is_seen, "not_observed")
        if localizers:
            # PTMProphet scores each spectrum, so a phosphopeptide with no score had none here.
            unscored = rows.keep(is_unscored := ~is_localized[is_seen])
            marks = parse_peptides(unscored.text("peptide"), unscored.fail).phosphates()
            is_transfer = np.zeros(len(rows), bool)
            is_transfer[np.flatnonzero(is_unscored)[marks.rows]] = True
            rows = draft.skip(rows, is_transfer, "match_between_runs")
        return rows, _localized(parse_peptides(rows.text("peptide"), rows.fail), rows, localizers)

    for rows, peptides in read_ahead(map(observed, sheet.batches(_MSSTATS_ROLES | localizers))):
        written = rows.text("peptide")
        charges = rows.integers("charge")
        precursors = pc.binary_join_element_wise(
            written, charges.cast(pa.string()).fill_null(""), "/"
        )
        draft.add(
            rows,
            peptides,
            run=run_names(rows.text("run")),
            spectrum=precursors,
            charge=charges,
            proteins=rows.lists("proteins"),
        )
    return draft


def read_sites(sheet: Sheet) -> Draft:
    """IonQuant's `combined_site_*.tsv` and TMT-Integrator's `*_single-site_*.tsv`."""
    sheet.require(_SITE_ROLES["index"], "it names each site, as in P04637_S15")
    draft = Draft(is_filtered=True, is_site_table=True)
    for batch in sheet.batches(_SITE_ROLES):
        rows = draft.having(batch, "index", "no_site")
        parts = pc.extract_regex(
            rows.text("index"), r"^(?P<protein>.+)_(?P<residue>[A-Znc])(?P<at>\d+)$"
        )
        rows.refuse(
            "index",
            flags_of(parts.is_null()),
            "one site such as P04637_S15; give the single-site table",
        )
        accessions, residues, positions = parts.flatten()
        rows = rows.replacing("proteins", pc.coalesce(rows.text("proteins"), accessions))
        rows = rows.replacing("residue", residues).replacing("positions", positions)
        rows = skip_other_residues(draft, rows, residues)
        proteins = rows.lists("proteins")
        # Lower case marks each phosphate, so only a peptide with one shows which is this site.
        sole = pc.extract_regex(
            rows.text("peptides"), r"(?:^|;)(?P<before>[A-Z]*)(?P<from_site>[sty][A-Z]*)(?:;|$)"
        )
        before, from_site = sole.flatten()
        peptide = as_text(pc.utf8_upper(joined(before, from_site)))
        draft.add_sites(
            rows,
            proteins=proteins,
            positions=position_lists(rows, "positions", proteins),
            residue=rows.text("residue"),
            peptide=peptide,
            offset=pc.add(pc.utf8_length(before), 1).cast(pa.int32()),
            probability=rows.fractions("probability"),
        )
    return draft


_PSM_KEYS = {"assignedmodifications", "modifiedpeptide", "hyperscore", "peptideprophetprobability"}
_SITE_KEYS = {"bestlocalizationprobability", "bestlocalization", "maxpepprob"}

PSMS = Format(lambda keys: "spectrum" in keys and bool(keys & _PSM_KEYS), read_psms)
MSSTATS = Format(lambda keys: {"proteinname", "peptidesequence"} <= keys, read_msstats)
SITES = Format(lambda keys: "index" in keys and bool(keys & _SITE_KEYS), read_sites)
