"""A Percolator input file with the features that rescoring adds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, Indexes, flags_of, numbers_of
from lmphos.columns.frames import group
from lmphos.columns.text import joined
from lmphos.exports.text import Column, cells, write_lines
from lmphos.files.stored import PathLike
from lmphos.readers.exported import IN_IDENTIFIER, localization_words
from lmphos.rescoring.elution import scan_numbers
from lmphos.rescoring.features import OWN_PREFIX, engine_features
from lmphos.searches.psms import count_phosphates, spectrum_numbers


def write_pin(psms: pa.Table, destination: PathLike, original: pa.Table | None = None) -> None:
    """Write one search's rescored PSMs. `original` holds its cells, if it was one pin itself."""
    if original is None:
        columns = _from_table(psms)
    else:
        rows = original.take(psms["source_row"].to_numpy() - 1)
        columns = {name: rows[name].fill_null("") for name in rows.column_names}
    added = {
        "lmphos_phospho": count_phosphates(psms) > 0,
        "lmphos_prior": np.nan_to_num(numbers_of(psms["prior"]), nan=0.5).round(6),
    }
    if psms["elution_error"].null_count < len(psms):
        added["lmphos_elution_error"] = _filled(abs(numbers_of(psms["elution_error"]))).round(4)

    names = [name for name in columns if not name.startswith(OWN_PREFIX)]
    columns |= {name: cells(values) for name, values in added.items()}
    names[-2:-2] = added  # the peptide and its proteins come last
    write_lines(destination, [names], [columns[name] for name in names])


def _from_table(psms: pa.Table) -> dict[str, Column]:
    scans = scan_numbers(psms["spectrum"])
    # Percolator lets the rows of a ScanNr compete, so two runs' spectra must not share one.
    spectra = group(spectrum_numbers(psms))[0]
    if np.isnan(scans).any() or len(np.unique(scans)) <= spectra.max():
        scans = spectra.astype(np.float64) + 1
    features = engine_features(psms) | {
        "engine_score": numbers_of(psms["score_before"]),
        "precursor_charge": numbers_of(psms["charge"]),
        "peptide_length": numbers_of(pc.binary_length(psms["peptide"])),
    }
    proteins = psms["proteins"].combine_chunks()
    names = pa.ListArray.from_arrays(proteins.offsets, cells(proteins.values, "unknown"))
    listed = pc.binary_join(names, "\t")
    return {
        "SpecId": _identifiers(psms, scans, spectra),
        "Label": cells(np.where(flags_of(psms["is_decoy"]), -1, 1)),
        "ScanNr": cells(scans.astype(np.int64)),
        **{
            "_".join(name.split()): cells(_filled(values))
            for name, values in features.items()
            if np.isfinite(values).any()
        },
        "Peptide": joined("-.", cells(psms["peptidoform"], ""), ".-"),
        "Proteins": pc.if_else(pc.equal(listed, ""), "unknown", listed),
    }


def _identifiers(psms: pa.Table, scans: Floats, spectra: Indexes) -> Column:
    """As Comet's: the run, scan, charge and hit. Percolator hands them on, localization and all."""
    order = np.argsort(spectra, kind="stable")
    hits = np.empty(len(psms), np.int64)
    hits[order] = np.arange(len(psms)) - np.searchsorted(spectra[order], spectra[order]) + 1
    parts = cells(psms["run"], "run"), cells(scans.astype(np.int64)), cells(psms["charge"], "0")
    identifiers = pc.binary_join_element_wise(*parts, cells(hits), "_")
    is_plain = psms["localization_kind"].null_count == len(psms)
    if is_plain and not (numbers_of(psms["n_other_places"]) > 0).any():
        return identifiers
    return joined(identifiers, IN_IDENTIFIER, localization_words(psms))


def _filled(values: Floats) -> Floats:
    """Percolator takes finite numbers only."""
    finite = values[np.isfinite(values)]
    return np.nan_to_num(values, nan=np.median(finite), posinf=finite.max(), neginf=finite.min())
