"""Rescored PSMs as an mzTab 1.0.0 identification summary."""

import logging
import re
from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import encode, flags_of
from lmphos.columns.ragged import list_array, ranges
from lmphos.columns.text import joined
from lmphos.exports.text import Column, cells, write_lines
from lmphos.files.stored import PathLike
from lmphos.peptides.modified import ANYWHERE
from lmphos.peptides.proforma import read_proforma
from lmphos.peptides.unimod import ACCESSIONS, NAMES
from lmphos.readers.exported import localization_words
from lmphos.rescoring.elution import scan_numbers
from lmphos.sites.psm_sites import listed_sites
from lmphos.version import __version__

log = logging.getLogger(__name__)

_PHOSPHO, _ANY_MODIFICATION = "UNIMOD:21", "MOD:00000"
_SOFTWARE = f"[, , lmphos, {__version__}]"


def write_mztab(psms: pa.Table, destination: PathLike) -> None:
    """The accepted PSMs, and every other that has a q-value and is not set aside.

    A row with no q-value would pass for accepted with whoever reads the file.
    """
    judged = pc.and_(pc.is_valid(psms["q_value"]), pc.is_null(psms["set_aside"]))
    psms = psms.filter(pc.or_(psms["accepted"], judged)).combine_chunks()
    run_names = pc.coalesce(psms["run"], psms["source"])
    run, runs = encode(run_names)
    modifications, accessions = _modifications(psms)
    n_proteins = pc.list_value_length(psms["proteins"]).fill_null(0).to_numpy()
    nothing = pa.nulls(len(psms), pa.string())
    columns = {
        "sequence": psms["peptide"],
        "PSM_ID": np.arange(1, len(psms) + 1),
        "accession": nothing,
        "unique": pa.array(n_proteins == 1, mask=n_proteins == 0),
        "database": nothing,
        "database_version": nothing,
        "search_engine": nothing.fill_null(_SOFTWARE),
        "search_engine_score[1]": psms["score"],
        "search_engine_score[2]": psms["q_value"],
        "modifications": modifications,
        "retention_time": psms["retention_time"],
        "charge": psms["charge"],
        "exp_mass_to_charge": nothing,
        "calc_mass_to_charge": nothing,
        "spectra_ref": joined("ms_run[", cells(run + 1), "]:", _spectrum_ids(psms)),
        **dict.fromkeys(("pre", "post", "start", "end"), nothing),
        "opt_global_cv_MS:1002217_decoy_peptide": psms["is_decoy"],
        "opt_global_lmphos_accepted": psms["accepted"],
        "opt_global_lmphos_contaminant": psms["is_contaminant"],
        "opt_global_lmphos_prior": psms["prior"],
        "opt_global_lmphos_moved": psms["moved"],
        "opt_global_lmphos_as_reported": psms["peptidoform"],
        # The standard's columns have our placement. These have all that the engine said.
        "opt_global_lmphos_localization": localization_words(psms),
        "opt_global_lmphos_spectrum": psms["spectrum"],
        "opt_global_lmphos_pep": psms["engine_pep"],
        "opt_global_lmphos_leading_protein": psms["leading_protein"],
    }
    # The format has a row for each protein of a PSM.
    names = pa.concat_arrays([*pc.list_flatten(psms["proteins"]).chunks, pa.nulls(1, pa.string())])
    first = np.where(n_proteins, np.cumsum(n_proteins) - n_proteins, len(names) - 1)
    rows, protein = ranges(first, np.maximum(n_proteins, 1))
    written = {name: cells(column, "null").take(rows) for name, column in columns.items()}
    written["accession"] = cells(names, "null").take(protein)
    header = [*(("MTD", *line) for line in _metadata(runs.to_pylist(), accessions)), ()]
    write_lines(
        destination,
        [*header, ("PSH", *written)],
        [pa.repeat("PSM", len(rows)), *written.values()],
    )


def _metadata(runs: list[str], accessions: list[str]) -> Iterator[tuple[str, str]]:
    yield "mzTab-version", "1.0.0"
    yield "mzTab-mode", "Summary"
    yield "mzTab-type", "Identification"
    yield "description", "PSMs after lmphos rescore, with phosphates where it places them"
    yield "software[1]", _SOFTWARE
    yield "psm_search_engine_score[1]", "[, , lmphos score, ]"
    yield "psm_search_engine_score[2]", "[MS, MS:1002354, PSM-level q-value, ]"
    # Search results do not say which were fixed, so every one is listed, on each PSM that has it.
    yield "fixed_mod[1]", "[MS, MS:1002453, No fixed modifications searched, ]"
    for number, accession in enumerate(accessions, start=1):
        vocabulary, name = accession.partition(":")[0], NAMES.get(accession, accession)
        yield f"variable_mod[{number}]", f"[{vocabulary}, {accession}, {name}, ]"
    if not accessions:
        yield "variable_mod[1]", "[MS, MS:1002454, No variable modifications searched, ]"
    for number, run in enumerate(runs or ["unknown"], start=1):
        yield f"ms_run[{number}]-location", f"file:///{quote(run.lstrip('/'))}"


def _spectrum_ids(psms: pa.Table) -> Column:
    """A native id as it stands, or a scan number, or else the row's number in its file."""
    spectra = cells(psms["spectrum"])
    native = pc.if_else(pc.match_substring_regex(spectra, r"^\w+=[^|]+$"), spectra, None)
    return pc.coalesce(
        native,
        joined("scan=", cells(scan_numbers(spectra))),
        joined("spectrum=", pc.replace_substring(spectra, "|", "_")),
        joined("spectrum=", cells(psms["source"]), "_row_", cells(psms["source_row"])),
    )


def _modifications(psms: pa.Table) -> tuple[pa.Array, list[str]]:
    """The column, in which a phosphate carries the engine's probability, and its accessions."""
    peptides = read_proforma(psms["rescored_peptidoform"])
    marks = peptides.marks
    used = np.unique(marks.labels)
    accessions = [_accession(peptides.names[label]) for label in used]
    accession = pa.array(accessions, pa.string()).take(np.searchsorted(used, marks.labels))

    places = pl.DataFrame([marks.rows, marks.positions], ["psm_id", "offset"], orient="col")
    listed = listed_sites(psms).cast(places.schema).unique(places.columns)
    given = places.join(listed, places.columns, "left", maintain_order="left")["probability"]
    probability = np.where(flags_of(pc.equal(accession, _PHOSPHO)), given.to_numpy(), np.nan)

    texts = joined(
        cells(pa.array(marks.positions, mask=marks.positions == ANYWHERE), "null"),
        joined("[MS, MS:1001876, modification probability, ", cells(probability), "]").fill_null(
            ""
        ),
        "-",
        accession,
    )
    lists = list_array(marks.rows, texts, len(psms))
    return pc.binary_join(lists, ","), sorted(set(accessions))


def _accession(name: str) -> str:
    for part in name.split("#")[0].split("|"):
        part = re.sub(r"(?i)^(?:u|obs):", "", part)
        if re.fullmatch(r"(?i)(?:UNIMOD|MOD):\d+", part):
            return part.upper()
        if re.fullmatch(r"[+-]\d+(?:\.\d+)?", part):
            return f"CHEMMOD:{part}"
        if part.lower() in ACCESSIONS:
            return ACCESSIONS[part.lower()]
    log.warning("mzTab: %r has no known accession, and is written as %s", name, _ANY_MODIFICATION)
    return _ANY_MODIFICATION
