"""Percolator's input (pin) and its tables of PSMs, and mokapot's."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, flags_of
from lmphos.columns.text import holds, joined, nth_items
from lmphos.files.cells import as_text, split_names
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modified import Peptides
from lmphos.peptides.notation import parse_peptides
from lmphos.readers.draft import Column, Draft, Format, each_distinct
from lmphos.readers.exported import IN_IDENTIFIER, localization_columns
from lmphos.readers.scores import Ranking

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
# How engines pack a spectrum into an identifier: a pattern, text that it always has, the separator,
# which parts from the end are the run, scan and charge, and how many separators follow the run.
_IDENTIFIERS = [
    (r"(target|decoy)_\d+_\d+_\d+_-?\d+", "_", "_", (-4, -3, -2), 4),  # Crux
    (r".+\.\d+\.\d+\.\d+(_\d+)?", ".", ".", (-4, -3, -1), 3),  # MSFragger
    (r".+_SII_\d+_\d+_\d+_\d+_\d+", "_SII_", "_", (-7, -3, -2), 6),  # MS-GF+
    (r".+_\d+_\d\d?_\d\d?", "_", "_", (-4, -3, -2), 3),  # Comet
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

    def parse(rows: Rows) -> tuple[Peptides, dict[str, Any], dict[str, Floats]]:
        return *_localized(rows), {title: rows.numbers(f"feature {title}") for title in features}

    for rows, (peptides, localization, scores) in draft.parsed(sheet.batches(roles), parse):
        columns = _spectrum_columns(rows)
        for title, values in scores.items():
            if charge := re.fullmatch(r"(?:charge|z)(\d)", column_key(title)):
                columns["charge"] = pc.if_else(values == 1, np.int32(charge[1]), columns["charge"])
        draft.add(rows, peptides, scores, is_decoy=_is_decoy(rows), **columns | localization)
    return draft


def read_output(sheet: Sheet) -> Draft:
    for names in (_ROLES["peptide"], _OUTPUT_ROLES["q"][::-1]):
        sheet.require(names, "give the table of PSMs (Percolator's --results-psms)")
    draft = Draft(ranking=Ranking("score", 1))
    batches = sheet.batches(_ROLES | _OUTPUT_ROLES)
    for rows, (peptides, localization) in draft.parsed(batches, _localized):
        identifiers = rows.text("id")
        is_decoy = pc.if_else(pc.starts_with(identifiers, "decoy_"), True, None)
        draft.add(
            rows,
            peptides,
            {"score": rows.numbers("score")},
            is_decoy=_is_decoy(rows) if "label" in rows else is_decoy,
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.fractions("pep"),
            **_spectrum_columns(rows) | localization,
        )
    return draft


def _localized(rows: Rows) -> tuple[Peptides, dict[str, Any]]:
    """The peptides, and the columns of localization that `rescore` puts in an identifier."""
    written = rows.text("peptide")
    if holds(written, ","):  # Tide's two masses in one bracket
        written = pc.replace_substring_regex(written, r"(\.\d+),\s*([+-]?\d+\.)", r"\1][\2")
    peptides = parse_peptides(written, rows.fail)
    if not holds(rows.text("id"), IN_IDENTIFIER):
        return peptides, {}
    words = nth_items(pc.split_pattern(rows.text("id"), IN_IDENTIFIER), 1)
    rows.refuse("id", flags_of(words.is_null()), "an identifier as lmphos wrote the others")
    return peptides, localization_columns(rows, words, peptides.sequences)


def _is_decoy(rows: Rows) -> Flags:
    labels = pc.utf8_lower(rows.text("label"))
    is_decoy, is_target = (
        pc.is_in(labels, pa.array(words)).to_numpy(zero_copy_only=False)
        for words in (["-1", "-1.0", "0", "false"], ["1", "+1", "1.0", "true"])
    )
    rows.refuse("label", ~(is_decoy | is_target), "1 for a target or -1 for a decoy")
    return is_decoy


def _unpacked(identifiers: pa.Array) -> list[pa.Array]:
    """The run, scan and charge in each, by the first pattern that it fits."""
    found = [pa.nulls(len(identifiers), pa.string())] * 3
    for pattern, mark, separator, indexes, n_splits in _IDENTIFIERS:
        if not holds(identifiers, mark):
            continue
        fits = pc.match_substring_regex(identifiers, f"^{pattern}$")
        if fits.true_count:
            own = (
                identifiers if fits.true_count == len(fits) else pc.if_else(fits, identifiers, None)
            )
            parts = pc.split_pattern(own, separator, max_splits=n_splits, reverse=True)
            run, scan, charge = (nth_items(parts, index) for index in indexes)
            if "target" in pattern:  # Crux numbers a search's files.
                run = joined(":", run)
            if fits.true_count == len(fits):
                found = [run, scan, charge]
                break
            found = list(map(pc.coalesce, found, (run, scan, charge)))
            identifiers = pc.if_else(fits, None, identifiers)
    run, scan, charge = found
    charge = each_distinct(charge, lambda part: re.sub(r"^0+|\D.*", "", part)[:3] or None)
    return [run, pc.if_else(pc.ascii_is_decimal(scan), pc.ascii_ltrim(scan, "0"), None), charge]


def _spectrum_columns(rows: Rows) -> dict[str, Column]:
    identifiers = rows.text("id")
    if holds(identifiers, IN_IDENTIFIER):
        identifiers = nth_items(pc.split_pattern(identifiers, IN_IDENTIFIER), 0)
    run, scan, charge = _unpacked(identifiers)
    run = pc.coalesce(rows.text("file"), run)
    scan = pc.coalesce(rows.integers("scan").cast(pa.string()), scan, identifiers)
    if run.null_count and "mass" in rows:
        # The file may join several runs. Percolator then tells spectra apart by their mass.
        with_mass = pc.binary_join_element_wise(scan, rows.text("mass"), " at ")
        scan = pc.if_else(run.is_null(), pc.coalesce(with_mass, scan), scan)
    proteins = pc.replace_substring(rows.text("proteins"), ";", "\t")
    return {
        "run": run,
        "spectrum": scan,
        "precursor_mass": rows.numbers("mass"),
        "charge": as_text(charge).cast(pa.int32()),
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
