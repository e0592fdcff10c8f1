"""FragPipe's `psm.tsv` and `MSstats.csv`."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.columns.text import joined
from lmphos.files.cells import split_names
from lmphos.files.read_ahead import read_ahead
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modifications import is_mass_of_phosphates
from lmphos.peptides.modified import Peptides
from lmphos.peptides.notation import parse_peptides, peptides_of
from lmphos.readers.draft import Draft, Format
from lmphos.readers.intensities import TAG, Intensities, channel_titles
from lmphos.readers.listed_modifications import signed, terminus, with_listed
from lmphos.readers.ptmprophet import PtmProphet, runs_in
from lmphos.readers.scores import Ranking
from lmphos.readers.verdicts import is_transferred, verdict_roles
from lmphos.schemas.psms import PEAK, SPECTRA, SPECTRUM

_PSM_ROLES = {
    "spectrum": ["Spectrum", "Spectrum Name"],
    "path": ["Spectrum File"],
    "difference": ["Delta Mass"],
    "peptide": ["Peptide", "Peptide Sequence"],
    "assigned": ["Assigned Modifications"],
    "modified": ["Modified Peptide", "Modified Peptide Sequence"],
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
    "usable": ["Quan Usage", "Is Used"],
}
_MSSTATS_ROLES = {
    "peptide": ["PeptideSequence"],
    "proteins": ["ProteinName"],
    "charge": ["PrecursorCharge", "Charge"],
    "run": ["Run"],
    "intensity": ["Intensity"],
    "fragment": ["FragmentIon"],
    "fragment_charge": ["ProductCharge"],
    "label": ["IsotopeLabelType"],
    # As quantms writes it
    "channel": ["Channel"],
    "reference": ["Reference"],
    "time": ["RetentionTime"],
}
# Columns that FragPipe's versions have put among the reporter ions
_NO_CHANNEL = (
    r"|purity|isused|quanusage|.*(?:localization|bestscan|match).*|(?:snr|resolution|noise).+"
    r"|[sty]{1,3}79\d{4,6}|m15\d{4,6}|(?:intensity)?na"  # the last is an unused channel
)


def read_psms(sheet: Sheet) -> Draft:
    remedy = "give psm.tsv with the columns that FragPipe wrote"
    sheet.require(_PSM_ROLES["peptide"], remedy)
    sheet.require(_PSM_ROLES["assigned"] + _PSM_ROLES["modified"], remedy)
    prophet = PtmProphet(sheet)
    draft = Draft(
        is_filtered=True,
        other_residues=prophet.residues,
        ranking=Ranking("Hyperscore", 1),
        localization_advice="run PTMProphet (Validation tab), which adds the column STY:79.9663",
    )
    reporters = _reporter_titles(sheet)
    are_samples = not all(re.fullmatch(rf"(?i){TAG}|\d+", name) for name in reporters)
    intensities = Intensities(
        sheet, draft, ["Intensity"], reporters, SPECTRUM if reporters else PEAK, are_samples
    )
    batches = sheet.batches({**_PSM_ROLES, **prophet.roles, **intensities.roles})
    for rows, peptides in draft.parsed(batches, _modified):
        is_unfit = flags_of(pc.invert(rows.stated_flags("usable"))) if reporters else None
        if is_unfit is not None and intensities.roles:
            draft.count(rows, is_unfit, "reporter_ions_rejected_by_engine")
        spectra = rows.text("spectrum")
        proteins = pc.binary_join_element_wise(
            rows.text("protein"), rows.text("mapped"), ",", null_handling="replace"
        )
        draft.add(
            rows,
            prophet.localized(peptides, rows),
            {name: rows.numbers(name) for name in ("Hyperscore", "Expectation") if name in rows},
            run=runs_in(spectra),
            run_path=rows.text("path") if "path" in rows else None,
            hides_phosphate=is_mass_of_phosphates(rows.numbers("difference")),
            spectrum=spectra,
            charge=rows.integers("charge"),
            retention_time=rows.numbers("seconds"),
            proteins=split_names(proteins, ","),
            leading_protein=rows.text("protein"),
            is_decoy=rows.stated_flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
            engine_q_value=rows.fractions("q"),
            engine_pep=np.round(1 - rows.fractions("probability"), 12).clip(0),
            **intensities.of(rows, is_unfit=is_unfit),
        )
    return draft


def _reporter_titles(sheet: Sheet) -> dict[str, str]:
    """They come last, under the names that the user gave the channels."""
    start = max(sheet.find(name) or 0 for name in ("Quan Usage", "Is Used"))
    if not start:
        return channel_titles(sheet, rf"(?:channel|intensity)?({TAG})")
    titles = [t for t in sheet.header[start:] if not re.fullmatch(_NO_CHANNEL, column_key(t))]
    titles = [title for title in titles if column_key(title).startswith("intensity")] or titles
    return {re.sub(r"(?i)^(?:intensity|channel)[ .]", "", title): title for title in titles}


def _assigned_modification(item: str) -> tuple[int, str, str] | None:
    found = re.fullmatch(r"(?:(\d{1,6})([A-Z])|(?i:([nc])(?:-?term)?))\((.+)\)", item)
    if found is None:
        return None
    position = terminus(found[3]) if found[3] else int(found[1])
    return position, found[2] or "", signed(found[4])


def _modified(rows: Rows) -> Peptides:
    if "assigned" not in rows:
        return parse_peptides(pc.coalesce(rows.text("modified"), rows.text("peptide")), rows.fail)
    bare = peptides_of(rows)
    items = pc.replace_substring(rows.text("assigned"), "),", ");")
    return with_listed(bare, split_names(items, ";"), _assigned_modification)


def read_msstats(sheet: Sheet) -> Draft:
    """A row is a precursor in a run, seen there or not; in DIA, one of its fragments."""
    for role in ("peptide", "run", "intensity"):
        sheet.require(_MSSTATS_ROLES[role], "give MSstats.csv as FragPipe wrote it")
    prophet = PtmProphet(sheet)
    draft = Draft(is_filtered=True, repeat_reason="fragment_row", other_residues=prophet.residues)

    is_isobaric = sheet.has("Channel")
    intensities = Intensities(sheet, draft, ["Intensity"], kind=SPECTRA if is_isobaric else PEAK)

    def of_precursor(rows: Rows) -> dict[str, Any]:
        # The light channel is that of a run with no labels too.
        label = pc.if_else(rows.is_one_of("label", "l", "light"), None, rows.text("label"))
        parts = ("reference", "time") if is_isobaric else ("fragment", "fragment_charge")
        texts = [rows.text(part).fill_null("") for part in parts]
        return {
            "run": rows.text("run"),
            "sample": _raw_files(rows.text("reference")),
            "charge": rows.integers("charge"),
            "fragment": joined(texts[0], " ", texts[1]),
            **intensities.of(rows, rows.text("channel") if is_isobaric else label),
        }

    def observed(batch: Rows) -> tuple[Rows, Peptides]:
        rows = draft.skip_empty(batch, "peptide")
        rows = intensities.transfer(rows, is_transferred(rows), peptides_of, of_precursor)
        is_dia = flags_of(rows.text("fragment").is_valid())
        if is_dia.any():
            draft.is_dia, draft.copies_localization = True, bool(prophet.titles)
        # In DDA, PTMProphet's numbers are of a spectrum in this very run.
        has_spectrum = np.zeros(len(rows), bool)
        for title in prophet.titles:
            has_spectrum |= flags_of(rows.text(title).is_valid()) & ~is_dia
        is_seen = (rows.numbers("intensity") > 0) | has_spectrum
        rows = draft.skip(rows, ~is_seen, "not_observed")
        if prophet.titles:
            unscored = rows.keep(is_unscored := ~(has_spectrum | is_dia)[is_seen])
            marks = peptides_of(unscored).phosphates()
            is_transfer = np.zeros(len(rows), bool)
            is_transfer[np.flatnonzero(is_unscored)[marks.rows]] = True
            rows = intensities.transfer(rows, is_transfer, peptides_of, of_precursor)
        return rows, prophet.localized(peptides_of(rows), rows)

    roles = {**_MSSTATS_ROLES, **prophet.roles, **verdict_roles(sheet), **intensities.roles}
    for rows, peptides in read_ahead(map(observed, sheet.batches(roles))):
        columns = of_precursor(rows)
        charges = columns["charge"].cast(pa.string()).fill_null("")
        precursors = pc.binary_join_element_wise(rows.text("peptide"), charges, "/")
        draft.add(
            rows,
            peptides,
            engine_q_value=rows.fractions("q"),
            spectrum=precursors,
            proteins=rows.lists("proteins"),
            **columns,
        )
    return draft


def _raw_files(references: pa.Array) -> pa.Array:
    """quantms numbers the runs, and names the file here: `a.mzML`, or `a.mzML_scan=5`."""
    return pc.replace_substring_regex(references, r"(?i)\.(?:mzml|raw|d)(?:_.*)?$", "")


_PSM_KEYS = {
    *("assignedmodifications", "modifiedpeptide", "hyperscore", "peptideprophetprobability"),
    "modifiedpeptidesequence",  # with TMT, `msstats.csv` is a table of PSMs too
}

PSMS = Format(
    lambda keys: bool(keys & {"spectrum", "spectrumname"} and keys & _PSM_KEYS), read_psms
)
MSSTATS = Format(lambda keys: {"proteinname", "peptidesequence"} <= keys, read_msstats)
