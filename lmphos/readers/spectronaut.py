"""Spectronaut's normal (long) report, with a row for each precursor or fragment."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of
from lmphos.files.cells import parse_numbers
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.modified import Peptides, SiteValues
from lmphos.peptides.notation import peptides_of
from lmphos.readers.draft import Draft, Format
from lmphos.readers.intensities import Intensities
from lmphos.readers.localization import checked_fractions, named_percentages
from lmphos.readers.scores import Ranking

_ROLES = {
    "peptide": ["EG.ModifiedSequence", "EG.ModifiedPeptide", "EG.PrecursorId", "EG.IntPIMID"],
    "precursor": ["EG.PrecursorId"],
    "run": ["R.FileName", "R.Raw File Name", "R.Label"],
    "charge": ["FG.Charge"],
    "minutes": ["EG.ApexRT"],
    "proteins": ["PEP.AllOccurringProteinAccessions", "PG.ProteinAccessions", "PG.ProteinGroups"],
    "group": ["PG.ProteinGroups", "PG.ProteinAccessions"],
    "localization": ["EG.PTMLocalizationProbabilities"],
    "score": ["EG.Cscore"],
    "q": ["EG.Qvalue", "FG.Qvalue"],
    "pep": ["EG.PEP"],
    "decoy": ["EG.IsDecoy"],
    "identified": ["EG.Identified"],
    "imputed": ["EG.IsImputed"],
}
_OF_A_PRECURSOR = ["FG.Quantity", "EG.TotalQuantity (Settings)", "FG.MS2Quantity"]
_OF_A_PRECURSOR += ["FG.MS2RawQuantity", "FG.MS1Quantity", "FG.MS1RawQuantity"]
_OF_A_FRAGMENT = ["F.PeakArea", "F.NormalizedPeakArea"]
_FRAGMENT_NAMES = ("F.FrgIon", "F.Charge", "F.FrgLossType", "F.FrgMz")
# As in `EG.PTMPositions [Phospho (STY)]`
_LISTS = {
    "positions": r"egptmpositionsphospho[styhkrdeca]*",
    "probabilities": r"egptmprobabilitiesphospho[styhkrdeca]*",
}


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["peptide"], "tick it under Elution Group in the report's schema")
    sheet.require(_ROLES["run"], "export a Normal Report, not a pivot, and tick it under Run")
    draft = Draft(
        is_dia=True,
        is_filtered=True,
        repeat_reason="fragment_row",
        localization_advice="turn on PTM localization, and tick EG.PTMLocalizationProbabilities",
        q_value_name="EG.Qvalue",
        ranking=Ranking("EG.Cscore", 1),
    )
    roles = _ROLES | {role: sheet.matching(key) for role, key in _LISTS.items()}
    intensities = Intensities(sheet, draft, _OF_A_PRECURSOR + _OF_A_FRAGMENT)
    is_by_fragment = bool(intensities.roles) and not sheet.has(*_OF_A_PRECURSOR)
    if intensities.roles:
        roles |= {"label": ["FG.IsotopeLabelType"]}
    if is_by_fragment:
        roles |= {title: [title] for title in (*_FRAGMENT_NAMES, "F.ExcludedFromQuantification")}

    def of_precursor(rows: Rows) -> dict[str, Any]:
        is_excluded = rows.flags("F.ExcludedFromQuantification")
        columns = intensities.of(rows, rows.text("label"), is_excluded)
        if is_by_fragment:
            parts = [
                rows.text(role).fill_null("") for role in (*_FRAGMENT_NAMES, *intensities.roles)
            ]
            columns["fragment"] = pc.binary_join_element_wise(*parts, " ")
        return columns | {"run": rows.text("run"), "charge": rows.integers("charge")}

    def observed(batch: Rows) -> Rows:
        rows = draft.skip_empty(batch, "peptide")
        rows = draft.skip(rows, _repeats_previous(rows), "fragment_row")
        # A run that lacks a precursor still has a row for it, if values are imputed or borrowed.
        is_absent = rows.flags("imputed") | rows.is_one_of("q", "filtered")
        if "identified" in rows:
            is_absent |= ~rows.flags("identified")
        rows = draft.skip(rows, is_absent, "not_observed")
        return intensities.transfer(
            rows, rows.is_one_of("q", "profiled"), peptides_of, of_precursor
        )

    batches = map(observed, sheet.batches({**roles, **intensities.roles}))
    for rows, peptides in draft.parsed(batches, _localized):
        written, is_decoy = rows.text("peptide"), rows.flags("decoy")
        precursors = rows.text("precursor")
        if "precursor" not in rows:
            precursors = pc.binary_join_element_wise(
                written, rows.text("charge").fill_null(""), "."
            )
        draft.add(
            rows,
            peptides,
            {"EG.Cscore": rows.numbers("score")} if "score" in rows else None,
            spectrum=precursors,
            match_id=pa.array(is_decoy).cast(pa.string()),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.lists("proteins"),
            leading_protein=rows.text("group"),
            is_decoy=rows.stated_flags("decoy"),
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.numbers("pep"),
            **of_precursor(rows),
        )
    return draft


def _repeats_previous(rows: Rows) -> Flags:
    """Fragments follow one another, so most go before any parsing."""
    repeats = np.arange(len(rows)) > 0
    for column in rows.columns.values():
        if repeats.any():
            both_null = pc.and_(column[1:].is_null(), column[:-1].is_null())
            repeats[1:] &= flags_of(pc.or_kleene(both_null, pc.equal(column[1:], column[:-1])))
    return repeats


def _localized(rows: Rows) -> Peptides:
    peptides = peptides_of(rows)
    if "localization" in rows:
        return peptides.localized(named_percentages(peptides, rows.text("localization")))
    if "positions" not in rows or "probabilities" not in rows:
        return peptides
    positions, values = rows.lists("positions"), rows.lists("probabilities")
    differs = flags_of(pc.not_equal(pc.list_value_length(positions), pc.list_value_length(values)))
    rows.refuse("probabilities", differs, "one probability for each position")
    places = np.nan_to_num(parse_numbers(positions.flatten())[0]).clip(0, 2**20).astype(np.int64)
    owners = pc.list_parent_indices(positions).to_numpy()
    given = SiteValues(owners, places, parse_numbers(values.flatten())[0])
    return peptides.localized(checked_fractions(peptides, given, False))


_KEYS = {"egmodifiedsequence", "egmodifiedpeptide", "egprecursorid", "egqvalue", "fgcharge"}

REPORT = Format(
    lambda keys: bool(keys & _KEYS or "rfilename" in keys) and "ptmsitelocation" not in keys, read
)
