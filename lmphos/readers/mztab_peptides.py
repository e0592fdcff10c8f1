"""The abundances in mzTab's peptide section."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.files.delimited import read_blocks, sheet_of_blocks
from lmphos.files.sheet import Rows, Sheet, ValueRequest
from lmphos.peptides.notation import peptides_of
from lmphos.readers.draft import Draft
from lmphos.readers.intensities import Intensities, add_transfers, by_channel
from lmphos.readers.mztab_modifications import with_modifications
from lmphos.readers.runs import WrittenRun
from lmphos.schemas.psms import PEAK, SPECTRA

_ROLES = {
    "peptide": ["sequence"],
    "modifications": ["modifications"],
    "charge": ["charge"],
    "spectrum": ["spectra_ref"],
    "time": ["retention_time"],
}
_IS_ISOBARIC = re.compile(r"(?i)tmt|itraq")


def peptide_section(
    path: Path, name: str, header: list[str], delimiter: str, request: ValueRequest
) -> Sheet:
    def lines() -> Iterator[str]:
        for block in read_blocks(path, name):
            yield "".join(re.findall(r'(?m)^"?PEP\b.*\n?', block))

    return replace(sheet_of_blocks(name, header, delimiter, lines), value_request=request)


def add_abundances(
    draft: Draft, sheet: Sheet, terms: dict[str, str], run_of: Callable[[str], str]
) -> None:
    """`terms` is the metadata, with each term's name in place of the term."""
    assays = _assays(sheet, terms)
    if not assays or not sheet.has("sequence") or not sheet.has("modifications"):
        return
    intensities = Intensities(sheet, draft)
    for batch in sheet.batches(_ROLES | {title: [title] for title in assays}):
        rows = batch.keep(flags_of(batch.text("peptide").is_valid()))
        for title, (references, channel) in assays.items():
            values = intensities.values(rows, title)
            own, values = rows.keep(values > 0), values[values > 0]
            is_isobaric = bool(channel and _IS_ISOBARIC.search(channel))
            channels = pa.repeat(pa.scalar(channel, pa.string()), len(own))
            add_transfers(
                draft,
                own,
                with_modifications(peptides_of(own), own.text("modifications"))[0],
                run=_runs(own, references, run_of),
                # An assay's fractions are one sample, which is named after the first.
                sample=pa.repeat(WrittenRun.of(run_of(references[0])).name, len(own))
                if references[1:]
                else None,
                charge=own.integers("charge"),
                # Each row of reporter ions is of a spectrum, unless it repeats one for a protein.
                fragment=_spectra(own, values) if is_isobaric else None,
                **by_channel(
                    np.arange(len(own)),
                    len(own),
                    values,
                    SPECTRA if is_isobaric else PEAK,
                    channels,
                ),
            )


def _assays(sheet: Sheet, terms: dict[str, str]) -> dict[str, tuple[list[str], str | None]]:
    """The runs and the channel of each column. A study variable counts if it is of one assay."""
    assays = {}
    for kind in ("assay", "studyvariable"):
        for title in sheet.matching(rf"peptideabundance{kind}\d+"):
            numbers = [re.sub(r"\D", "", title)]
            if kind == "studyvariable":
                listed = terms.get(f"study_variable[{numbers[0]}]-assay_refs", "")
                numbers = re.findall(r"\d+", listed)
            runs = terms.get(f"assay[{''.join(numbers)}]-ms_run_ref", "") * (len(numbers) == 1)
            if references := re.findall(r"(?i)ms_run\[\d+\]", runs):
                assays[title] = references, terms.get(f"assay[{numbers[0]}]-quantification_reagent")
        if assays:
            break
    return assays


def _runs(rows: Rows, references: list[str], run_of: Callable[[str], str]) -> pa.Array:
    """An assay of several fractions goes by the one that the row's spectrum is in."""
    if len(references) == 1:
        return pa.repeat(run_of(references[0]), len(rows))
    cells = rows.text("spectrum").fill_null("").to_pylist()
    chosen = (next((run for run in references if run in cell), references[0]) for cell in cells)
    return pa.array(map(run_of, chosen), pa.string())


def _spectra(rows: Rows, values: np.ndarray) -> pa.Array:
    return pc.coalesce(rows.text("spectrum"), rows.text("time"), pa.array(values).cast(pa.string()))
