"""Sage's `results.sage.tsv` and `results.sage.parquet`."""

import numpy as np
import pyarrow.compute as pc

from lmphos.columns.arrays import nullable
from lmphos.files.sheet import Sheet
from lmphos.peptides.notation import peptides_of
from lmphos.readers.draft import Draft, Format

_ROLES = {
    "peptide": ["peptide"],
    "proteins": ["proteins"],
    "run": ["filename"],
    "scan": ["scannr"],
    "rank": ["rank"],
    "label": ["label"],
    "decoy": ["is_decoy"],
    "charge": ["charge"],
    "minutes": ["rt"],
    "q": ["spectrum_q", "spectrum_fdr"],
    "log_pep": ["posterior_error"],
}
_FEATURES = (
    *("sage_discriminant_score", "hyperscore", "delta_next", "delta_best", "precursor_ppm"),
    *("fragment_ppm", "isotope_error", "delta_rt_model", "matched_peaks", "longest_b", "longest_y"),
    *("longest_y_pct", "matched_intensity_pct", "poisson", "peptide_len", "missed_cleavages"),
)


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["peptide"], "give results.sage.tsv as Sage wrote it")
    draft = Draft(q_value_name="spectrum_q")
    batches = sheet.batches(_ROLES | {name: [name] for name in _FEATURES})
    for rows, peptides in draft.parsed(batches, peptides_of):
        draft.add(
            rows,
            peptides,
            {name: rows.numbers(name) for name in _FEATURES if name in rows},
            run=rows.text("run"),
            spectrum=rows.text("scan"),
            charge=rows.integers("charge"),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.lists("proteins"),
            rank=rows.integers("rank"),
            is_decoy=pc.coalesce(
                pc.equal(nullable(rows.numbers("label")), -1), rows.stated_flags("decoy")
            ),
            engine_q_value=rows.fractions("q"),
            engine_pep=10 ** np.minimum(rows.numbers("log_pep"), 0),
        )
    return draft


RESULTS = Format(
    lambda keys: bool(keys & {"sagediscriminantscore", "spectrumq"}) and "specid" not in keys, read
)
