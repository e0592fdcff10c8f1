"""The generic table: `peptidoform` in ProForma, and whatever else is known."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.text import holds
from lmphos.files.cells import parse_numbers, split_names
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.notation import peptides_of
from lmphos.readers.draft import Draft, Format
from lmphos.readers.intensities import Intensities
from lmphos.readers.scores import Ranking, is_error_probability, is_score
from lmphos.readers.verdicts import is_transferred, threshold_verdicts, verdict_roles
from lmphos.schemas.psms import PEAK, SPECTRUM

_ROLES = {
    "peptide": ["peptidoform"],
    "run": ["run"],
    "sample": ["sample"],
    "channel": ["channel"],
    "spectrum": ["spectrum", "spectrum_id"],
    "charge": ["charge"],
    "time": ["retention_time"],
    "proteins": ["proteins", "protein", "protein_list"],
    "leading": ["leading_protein", "razor_protein"],
    "score": ["score"],
    "decoy": ["is_decoy", "decoy", "target_decoy", "reverse"],
    "contaminant": ["is_contaminant", "contaminant"],
}


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["peptide"], "it holds each peptide in ProForma, such as AS[Phospho]TK")
    # `score` is the only one whose direction is promised. Others go by their names, or by decoys.
    titles = [
        title for title in sheet.header if is_score(title) and not is_error_probability(title)
    ]
    others = [] if sheet.has("score") else titles
    draft = Draft(ranking=None if others else Ranking("score", 1), keeps_run_names=True)
    roles = _ROLES | verdict_roles(sheet) | {f"score {title}": [title] for title in others}
    if has_channels := sheet.has("channel") and sheet.has("intensity"):
        draft.repeat_reason = "channel_row"
    # With a spectrum, a channel is a reporter ion of it; without, a labelled precursor.
    kind = SPECTRUM if has_channels and sheet.has(*_ROLES["spectrum"]) else PEAK
    intensities = Intensities(sheet, draft, ["intensity"], kind=kind)

    def of_precursor(rows: Rows) -> dict[str, Any]:
        columns = {"run": rows.text("run"), "sample": None if has_channels else rows.text("sample")}
        measured = intensities.of(rows, rows.text("channel"))
        return columns | {"charge": rows.integers("charge"), **measured}

    identified = (
        intensities.transfer(batch, is_transferred(batch), peptides_of, of_precursor)
        for batch in sheet.batches({**roles, **intensities.roles})
    )
    for rows, peptides in draft.parsed(identified, peptides_of):
        scores = {title: parse_numbers(rows.text(f"score {title}"))[0] for title in others}
        draft.add(
            rows,
            peptides,
            {"score": rows.numbers("score")} if "score" in rows else scores,
            spectrum=_spectra(rows),
            retention_time=rows.numbers("time"),
            proteins=_proteins(rows),
            leading_protein=rows.text("leading"),
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.fractions("pep"),
            rank=rows.integers("rank"),
            passes_threshold=threshold_verdicts(rows),
            is_decoy=rows.stated_flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
            **of_precursor(rows),
        )
    return draft


def _spectra(rows: Rows) -> pa.Array:
    """pandas writes scan 12 as `12.0` in a column that has an empty cell."""
    text = rows.text("spectrum")
    return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") if holds(text, ".0") else text


def _proteins(rows: Rows) -> pa.Array:
    lists = rows.lists("proteins")
    if not holds(lists.flatten(), "["):
        return lists
    # pandas and psm_utils write a list as `['P1', 'P2']`.
    text = pc.replace_substring_regex(pc.binary_join(lists, ";"), r"^\[\]$|^\['|'\]$|',? '", ";")
    return split_names(text, ";")


GENERIC = Format(lambda keys: "peptidoform" in keys, read)
