"""DIA-NN's main report, as TSV or Parquet."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.draft import Draft, Format, run_names
from lmphos.readers.localization import inline_probabilities
from lmphos.readers.notation import parse_peptides
from lmphos.readers.peptides import Peptides, SiteValues
from lmphos.tables.arrays import Floats
from lmphos.tables.sheet import Rows, Sheet
from lmphos.tables.text_columns import holds, joined

_ROLES = {
    "peptide": ["Modified.Sequence"],
    "run": ["Run", "File.Name"],
    "precursor": ["Precursor.Id"],
    "charge": ["Precursor.Charge"],
    "minutes": ["RT"],
    "proteins": ["Protein.Ids"],
    "group": ["Protein.Group"],
    "pep": ["PEP"],
    "decoy": ["Decoy"],
    "occupancy": ["Site.Occupancy.Probabilities"],
    "confidence": ["PTM.Site.Confidence"],
}
_PRECURSOR_Q = ["Q.Value", "Global.Q.Value", "Lib.Q.Value"]
_PEPTIDOFORM_Q = [
    *("Peptidoform.Q.Value", "Global.Peptidoform.Q.Value", "Lib.Peptidoform.Q.Value"),
    "PTM.Q.Value",
]
# plexDIA's labels, which make one precursor several.
_CHANNEL = r"\((?:SILAC|mTRAQ|Dimethyl)-[^()]*\)"


def read(sheet: Sheet) -> Draft:
    remedy = "give the main report (report.parquet or report.tsv), not a matrix or the site report"
    for names in (_ROLES["peptide"], _ROLES["run"], ["Q.Value"]):
        sheet.require(names, remedy)
    titles = [title for title in _PRECURSOR_Q + _PEPTIDOFORM_Q if sheet.has(title)]
    draft = Draft(
        is_dia=True,
        is_filtered=True,
        repeat_reason="repeated_precursor",
        localization_advice="use peptidoform scoring, which adds Site.Occupancy.Probabilities",
    )
    q_parts: list[dict[str, Floats]] = []
    for batch in sheet.batches(_ROLES | {title: [title] for title in titles}):
        rows = draft.having(batch, "peptide")
        written = rows.text("peptide")
        if holds(written, "-"):
            written = pc.replace_substring_regex(written, _CHANNEL, "")
        is_decoy = rows.flags("decoy")
        charges = rows.integers("charge")
        precursors = joined(written, charges.cast(pa.string()))
        proteins = pc.coalesce(rows.text("proteins"), rows.text("group"))
        q_parts.append({title: rows.fractions(title) for title in titles})
        draft.add(
            rows,
            _localized(parse_peptides(written, rows.fail), rows),
            run=run_names(rows.text("run")),
            spectrum=pc.coalesce(precursors, rows.text("precursor"), written),
            match_id=pa.array(is_decoy).cast(pa.string()),
            charge=charges,
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.replacing("proteins", proteins).lists("proteins"),
            is_decoy=is_decoy,
            engine_pep=rows.numbers("pep"),
        )

    # Without peptidoform scoring, those columns are there and hold 1 throughout.
    used = [
        title
        for title in titles
        if title in _PRECURSOR_Q or any((part[title] < 1).any() for part in q_parts)
    ]
    draft.q_value_name = f"the largest of {', '.join(used)}" if len(used) > 1 else used[0]
    draft.scores = [
        {"q-value": np.where(np.isnan(part["Q.Value"]), np.nan, _largest(part, used))}
        for part in q_parts
        if len(part["Q.Value"])
    ]
    return draft


def _largest(columns: dict[str, Floats], titles: list[str]) -> Floats:
    return np.fmax.reduce([columns[title] for title in titles])


def _localized(peptides: Peptides, rows: Rows) -> Peptides:
    occupancy = rows.text("occupancy")
    if holds(occupancy, "{"):
        return peptides.localized(inline_probabilities(peptides, occupancy, "{"))
    # Before 1.9 there is one number, that of the least certain phosphate.
    confidence, marks = rows.fractions("confidence"), peptides.phosphates()
    given = SiteValues(marks.rows, marks.positions, confidence[marks.rows])
    return replace(peptides, probabilities=given[~np.isnan(given.values)])


REPORT = Format(
    lambda keys: "precursorid" in keys or {"strippedsequence", "qvalue"} <= keys,
    read,
)
