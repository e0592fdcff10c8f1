"""DIA-NN's main report and its matrix of precursors, also as FragPipe extends them."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.columns.text import holds, joined
from lmphos.errors import InputError
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modified import Peptides
from lmphos.peptides.notation import parse_peptides
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.intensities import Intensities, by_channel
from lmphos.readers.localization import inline_probabilities
from lmphos.readers.ptmprophet import PtmProphet
from lmphos.readers.runs import RAW_SUFFIX, WrittenRun
from lmphos.schemas.psms import PEAK
from lmphos.searches.psms import TOOL_FDR

_ROLES = {
    "peptide": ["Modified.Sequence"],
    "run": ["Run", "File.Name"],
    "path": ["File.Name"],
    "precursor": ["Precursor.Id"],
    "charge": ["Precursor.Charge"],
    "minutes": ["RT"],
    "proteins": ["Protein.Ids"],
    "group": ["Protein.Group"],
    "pep": ["PEP"],
    "decoy": ["Decoy"],
    "occupancy": ["Site.Occupancy.Probabilities"],
    "confidence": ["PTM.Site.Confidence"],
    "channel": ["Channel"],
    "channel_q": ["Channel.Q.Value"],
}
_PRECURSOR_Q = ["Q.Value", "Global.Q.Value", "Lib.Q.Value"]
_PEPTIDOFORM_Q = [
    *("Peptidoform.Q.Value", "Global.Peptidoform.Q.Value", "Lib.Peptidoform.Q.Value"),
    "PTM.Q.Value",
]
# plexDIA's labels, which make one precursor several.
_CHANNEL = r"\((?:SILAC|mTRAQ|Dimethyl)-[^()]*\)"
_OF_A_PRECURSOR = (
    r"protein.*|genes?|firstprotein.*|proteotypic|\w+sequence|precursor.*|allmapped.*|channel"
    r"|[a-z]{1,6}\d{6,8}(?:best.*)?"  # PTMProphet's
)


def read(sheet: Sheet) -> Draft:
    remedy = "give the main report (report.parquet or report.tsv) as DIA-NN wrote it"
    for names in (_ROLES["peptide"], _ROLES["run"], ["Q.Value"]):
        sheet.require(names, remedy)
    titles = [title for title in _PRECURSOR_Q if sheet.has(title)]
    # Without peptidoform scoring, these columns are there and hold 1 throughout.
    optional = tuple(title for title in _PEPTIDOFORM_Q if sheet.has(title))
    draft, prophet = _draft(sheet)
    draft.has_q_column, draft.optional_q_values = True, optional
    draft.q_value_name = ", ".join(titles)
    draft.localization_advice = "use peptidoform scoring, which adds Site.Occupancy.Probabilities"
    intensities = Intensities(sheet, draft, ["Precursor.Quantity", "Precursor.Normalised"])
    rates = {title: [title] for title in (*titles, *optional)}
    batches = sheet.batches({**_ROLES, **prophet.roles, **rates, **intensities.roles})
    for rows, peptides in draft.parsed(batches, partial(_localized, prophet=prophet)):
        q_values = [rows.fractions(title) for title in titles]
        _add(
            draft,
            rows,
            peptides,
            prophet,
            scores={title: rows.fractions(title) for title in optional},
            run=rows.text("run"),
            run_path=rows.text("path") if "path" in rows else None,
            retention_time=rows.numbers("minutes") * 60,
            engine_q_value=np.where(np.isnan(q_values[0]), np.nan, np.fmax.reduce(q_values)),
            engine_pep=rows.numbers("pep"),
            **_measured(draft, rows, intensities),
        )
    return draft


def _channels(rows: Rows) -> pa.Array:
    """In a column of their own since 1.9, and before that in the peptide's labels."""
    written = rows.text("peptide")
    if not holds(written, "-"):
        return rows.text("channel")
    labels = pc.extract_regex(written, r"\((?:SILAC|mTRAQ|Dimethyl)-[^()-]*-(?P<name>[^()]+)\)")
    return pc.coalesce(rows.text("channel"), pc.struct_field(labels, "name"))


def _measured(draft: Draft, rows: Rows, intensities: Intensities) -> dict[str, Any]:
    if not intensities.roles:
        return {}
    channels = _channels(rows)
    # A channel is listed whenever its precursor is, even if there is only noise in it.
    is_noise = flags_of(channels.is_valid()) & (rows.numbers("channel_q") > TOOL_FDR)
    draft.count(rows, is_noise, "channel_above_fdr")
    return intensities.of(rows, channels, is_noise)


def read_matrix(sheet: Sheet) -> Draft:
    """`pr_matrix`, in which each cell counts as a row: a precursor in a run, seen there or not."""
    sheet.require(_ROLES["peptide"], "give pr_matrix.tsv as DIA-NN wrote it")
    draft, prophet = _draft(sheet)
    draft.localization_advice = "give the main report, which has them"
    runs = run_columns(sheet, _OF_A_PRECURSOR)
    for batch in sheet.batches(
        _ROLES | prophet.roles | {f"run {title}": [title] for title in runs}
    ):
        rows = draft.skip_empty(batch, "peptide")
        values = np.column_stack([rows.numbers(f"run {title}") for title in runs])
        is_seen = values > 0
        own = {role: cells for role, cells in rows.columns.items() if not role.startswith("run ")}
        draft.skipped[0]["not_observed"] += int((~is_seen).sum())
        row, run = np.nonzero(is_seen)
        cells = Rows(rows.name, rows.row_numbers, own, rows.titles).take(row)
        names = pa.array(runs, pa.string()).take(run)
        measured = by_channel(
            np.arange(len(row)), len(row), values[is_seen], PEAK, _channels(cells)
        )
        _add(draft, cells, _localized(cells, prophet), prophet, run=names, **measured)
    return draft


def run_columns(sheet: Sheet, other_keys: str) -> list[str]:
    """The titles that are raw files' names, or else those that are not of the known kinds."""
    titles = [title for title in sheet.header if RAW_SUFFIX.search(title.rstrip("/\\"))]
    unknown = (t for t in sheet.header if t and not re.fullmatch(other_keys, column_key(t)))
    if not (titles := titles or list(unknown)):
        raise InputError(f"{sheet.name} has no column for any run; give it as DIA-NN wrote it")
    return titles


def _draft(sheet: Sheet) -> tuple[Draft, PtmProphet]:
    # FragPipe adds PTMProphet's numbers for the best spectrum of each precursor in its library.
    prophet = PtmProphet(sheet)
    draft = Draft(
        is_dia=True,
        is_filtered=True,
        repeat_reason="repeated_precursor",
        copies_localization=bool(prophet.titles),
        other_residues=prophet.residues,
    )
    return draft, prophet


def _written(rows: Rows) -> pa.Array:
    """The modified peptides, without their channel or the `^` that some decoys start with."""
    written = rows.text("peptide")
    if holds(written, "-"):
        written = pc.replace_substring_regex(written, _CHANNEL, "")
    return pc.utf8_ltrim(written, "^") if holds(written, "^") else written


def _add(draft: Draft, rows: Rows, peptides: Peptides, prophet: PtmProphet, **columns: Any) -> None:
    written = _written(rows)
    is_marked = pc.starts_with(rows.text("peptide"), "^")
    is_decoy = pc.if_else(is_marked, True, rows.stated_flags("decoy"))
    charges = rows.integers("charge")
    precursors = joined(written, charges.cast(pa.string()))
    proteins = pc.coalesce(rows.text("proteins"), rows.text("group"))
    if prophet.titles:
        names = each_distinct(columns["run"], lambda run: WrittenRun.of(run).name)
        columns["is_localized_here"] = pc.equal(prophet.best_runs(rows), names)
    draft.add(
        rows,
        peptides,
        spectrum=pc.coalesce(precursors, rows.text("precursor"), written),
        match_id=pa.array(flags_of(is_decoy)).cast(pa.string()),
        charge=charges,
        proteins=rows.replacing("proteins", proteins).lists("proteins"),
        leading_protein=rows.text("group"),
        is_decoy=is_decoy,
        **columns,
    )


def _localized(rows: Rows, prophet: PtmProphet) -> Peptides:
    peptides = parse_peptides(_written(rows), rows.fail)
    if prophet.titles:
        return prophet.localized(peptides, rows)
    # A row with no numbers for its sites has one for the least certain. 0 is for not scored.
    confidence = rows.fractions("confidence")
    peptides = replace(peptides, placement_confidence=np.where(confidence > 0, confidence, np.nan))
    occupancy = rows.text("occupancy")
    if not holds(occupancy, "{"):
        return peptides
    if holds(occupancy, "^"):
        occupancy = pc.utf8_ltrim(occupancy, "^")
    # The column has the numbers of every variable modification, and does not say whose they are.
    given = inline_probabilities(peptides, occupancy, "{")
    is_taken = peptides.has_phosphate(given)
    is_free = np.isin(peptides.residues(given.rows, given.positions), list(b"STYH"))
    is_free &= ~is_taken & ~peptides.has_other_modification(given)
    size, is_entered = len(peptides), is_taken | is_free
    totals = np.bincount(given.rows, given.values * is_entered, size)
    is_mixed = totals > np.bincount(given.rows, is_taken, size) + 0.05
    return peptides.localized(given[is_taken | (is_free & ~is_mixed[given.rows])])


def _is_matrix(keys: set[str]) -> bool:
    return {"precursorid", "modifiedsequence"} <= keys and not keys & _OF_A_REPORT


_OF_A_REPORT = {"run", "filename", "qvalue", "rt", "fragmenttype"}

REPORT = Format(
    lambda keys: "precursorid" in keys or {"strippedsequence", "qvalue"} <= keys,
    read,
)
MATRIX = Format(_is_matrix, read_matrix, joins_files=False)
