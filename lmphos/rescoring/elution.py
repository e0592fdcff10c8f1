"""How far from its expected time a peptide eluted, by a model of the run's own peptides."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, numbers_of
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.composition import composition_terms, count_residues, least_squares
from lmphos.rescoring.grouping import rows_by
from lmphos.searches.psms import count_phosphates

_COLUMNS = ("retention_time", "spectrum", "peptide", "peptidoform", "n_phosphates")
_FEWEST_PEPTIDES = 300  # about seven for each term


def elution_errors(psms: pa.Table, confident: Flags, folds: Indexes) -> Floats:
    """Observed less expected time, in median errors of confident matches. NaN with no model.

    The expectation rests on composition alone, which a decoy shares with its target, and comes
    from the other folds' peptides, so that no match has been seen by its own model.
    """
    errors = np.full(len(psms), np.nan)
    table = psms.select(_COLUMNS).combine_chunks()
    for rows in rows_by(encode(psms["run"])[0]):
        if confident[rows].sum() >= _FEWEST_PEPTIDES:
            errors[rows] = _errors_in_run(table.take(rows), confident[rows], folds[rows])
    return errors


def scan_numbers(spectra: pa.ChunkedArray) -> Floats:
    """From `1234`, `... scan=1234`, `index=1234` or `run.01234.01234.2`. Otherwise NaN."""
    plain = pc.replace_substring_regex(spectra, r"^.*\.(\d+)\.\d+\.\d+$", r"\1")
    found = pc.extract_regex(plain, r"(?:^|(?:scan|index|spectrum)=)(?P<scan>\d{1,9})$")
    return numbers_of(pc.struct_field(found, "scan"))


def _errors_in_run(psms: pa.Table, confident: Flags, folds: Indexes) -> Floats:
    times = numbers_of(psms["retention_time"])
    if np.isnan(times).all():
        times = scan_numbers(psms["spectrum"])  # they rise with time
    terms, peptide = _terms(psms), encode(psms["peptide"])[0]
    errors = np.full(len(psms), np.nan)
    for fold in np.unique(folds):
        known = confident & np.isfinite(times) & (folds != fold)
        if len(np.unique(peptide[known])) < _FEWEST_PEPTIDES or not np.ptp(times[known]):
            return np.full(len(psms), np.nan)
        origin = times[known].mean()
        expected = origin + terms @ least_squares(terms[known], times[known] - origin)
        error = times - np.clip(expected, times[known].min(), times[known].max())
        errors[folds == fold] = error[folds == fold] / max(np.median(abs(error[known])), 1e-9)
    return errors


def _terms(psms: pa.Table) -> Floats:
    layout = SiteLayout.of(psms["peptide"].fill_null("").to_pylist())
    counts = count_residues(layout.text, layout.starts, layout.starts + layout.lengths)
    phosphates = count_phosphates(psms)
    oxidized = pc.count_substring(psms["peptidoform"], "M[").fill_null(0).to_numpy()
    return composition_terms(np.column_stack([counts, phosphates, oxidized]), layout.lengths)
