"""Percolator's input (pin) and its tables of PSMs, and mokapot's."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.draft import Draft, Format, each_distinct, run_names
from lmphos.readers.notation import parse_peptides
from lmphos.readers.peptides import Peptides
from lmphos.readers.scores import Ranking
from lmphos.tables.arrays import Flags, numbers_of
from lmphos.tables.sheet import Rows, Sheet, as_text, column_key, split_names

_ROLES = {
    "id": ["SpecId", "PSMId"],
    "label": ["Label"],
    "scan": ["ScanNr", "scan"],
    "file": ["FileName", "SpectraFile"],
    "mass": ["ExpMass"],
    "calculated_mass": ["CalcMass"],
    "peptide": ["Peptide"],
    "proteins": ["Proteins", "proteinIds", "proteinId1", "Protein"],
}
_OUTPUT_ROLES = {
    "score": ["mokapot score", "score", "svm_score"],
    "q": ["mokapot q-value", "q-value"],
    "pep": ["mokapot PEP", "posterior_error_prob"],
}
_LIST_COLUMN = r"protein(s|ids?1?)?"
# How engines pack a spectrum into an identifier.
_IDENTIFIERS = [
    r"^(?:target|decoy)_(?P<run>\d+)_(?P<scan>\d+)_(?P<charge>\d+)_-?\d+$",  # Crux
    r"^(?P<run>.+)\.0*(?P<scan>\d+)\.\d+\.(?P<charge>\d+)(?:_\d+)?$",  # MSFragger
    r"^(?P<run>.+)_SII_\d+_\d+_(?P<scan>\d+)_(?P<charge>\d+)_\d+$",  # MS-GF+
    r"^(?P<run>.+)_(?P<scan>\d+)_(?P<charge>\d\d?)_\d\d?$",  # Comet
]


def read_input(sheet: Sheet) -> Draft:
    for role in ("label", "peptide"):
        sheet.require(
            _ROLES[role], "Percolator input has SpecId, Label, ScanNr, Peptide and Proteins"
        )
    known = {sheet.find(*names) for names in _ROLES.values()}
    features = [title for index, title in enumerate(sheet.header) if title and index not in known]
    roles = _ROLES | {f"feature {title}": [title] for title in features}
    draft = Draft(ranks_by_decoys=True)
    for batch in sheet.batches(roles):
        rows = draft.having(batch, "peptide")
        scores = {title: rows.numbers(f"feature {title}") for title in features}
        columns = _spectrum_columns(rows)
        for title, values in scores.items():
            if charge := re.fullmatch(r"(?:charge|z)(\d)", column_key(title)):
                columns["charge"] = pc.if_else(values == 1, np.int32(charge[1]), columns["charge"])
        draft.add(rows, _peptides(rows), scores, is_decoy=_is_decoy(rows), **columns)
    return draft


def read_output(sheet: Sheet) -> Draft:
    for names in (_ROLES["peptide"], _OUTPUT_ROLES["q"][::-1]):
        sheet.require(names, "give the table of PSMs (Percolator's --results-psms)")
    draft = Draft(ranking=Ranking("score", 1))
    for batch in sheet.batches(_ROLES | _OUTPUT_ROLES):
        rows = draft.having(batch, "peptide")
        draft.add(
            rows,
            _peptides(rows),
            {"score": rows.numbers("score")},
            is_decoy=_is_decoy(rows)
            if "label" in rows
            else pc.starts_with(rows.text("id"), "decoy_"),
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.fractions("pep"),
            **_spectrum_columns(rows),
        )
    return draft


def _peptides(rows: Rows) -> Peptides:
    written = rows.text("peptide")
    if pc.match_substring(written, ",").true_count:  # Tide's two masses in one bracket
        written = pc.replace_substring_regex(written, r"(\.\d+),\s*([+-]?\d+\.)", r"\1][\2")
    return parse_peptides(written, rows.fail)


def _is_decoy(rows: Rows) -> Flags:
    labels = pc.utf8_lower(rows.text("label"))
    is_decoy, is_target = (
        pc.is_in(labels, pa.array(words)).to_numpy(zero_copy_only=False)
        for words in (["-1", "-1.0", "0", "false"], ["1", "+1", "1.0", "true"])
    )
    rows.refuse("label", ~(is_decoy | is_target), "1 for a target or -1 for a decoy")
    return is_decoy


def _spectrum_columns(rows: Rows) -> dict[str, pa.Array]:
    identifiers, nothing = rows.text("id"), pa.nulls(len(rows), pa.string())
    run = scan = charge = nothing
    for pattern in _IDENTIFIERS:
        if len(rows) and re.match(pattern, identifiers[0].as_py() or ""):
            run, scan, charge = map(as_text, pc.extract_regex(identifiers, pattern).flatten())
            # Crux numbers a search's files.
            run = each_distinct(run, lambda r: f"{Path(rows.name).name}:{r}" if r.isdigit() else r)
            break
    run = run_names(pc.coalesce(rows.text("file"), run))
    scan = pc.coalesce(rows.text("scan"), scan, identifiers)
    if run.null_count and "mass" in rows:
        # The file may join several runs. Percolator then tells spectra apart by their mass.
        with_mass = pc.binary_join_element_wise(scan, rows.text("mass"), " at ")
        scan = pc.if_else(run.is_null(), pc.coalesce(with_mass, scan), scan)
    proteins = pc.replace_substring(rows.text("proteins"), ";", "\t")
    return {
        "run": run,
        "spectrum": scan,
        "charge": pa.array(np.minimum(numbers_of(charge), 999), from_pandas=True).cast(pa.int32()),
        "proteins": split_names(proteins, "\t"),
    }


def _is_output(keys: set[str]) -> bool:
    return "mokapotqvalue" in keys or ("psmid" in keys and "label" not in keys and len(keys) > 2)


INPUT = Format(
    lambda keys: len(keys & {"specid", "psmid", "label", "scannr", "peptide"}) >= 3,
    read_input,
    _LIST_COLUMN,
)
OUTPUT = Format(_is_output, read_output, _LIST_COLUMN)
