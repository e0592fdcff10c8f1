"""Rescored PSMs as an mzTab 1.0.0 identification summary."""

import logging
import re
from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import encode, expand, flags_of, join, numbers_of
from lmphos.columns.text import joined
from lmphos.exports.text import Column, cells, write_lines
from lmphos.files.stored import PathLike
from lmphos.readers.exported import localization_words
from lmphos.rescoring.elution import scan_numbers
from lmphos.version import __version__

log = logging.getLogger(__name__)

_UNIMOD = {
    **{"Acetyl": 1, "Amidated": 2, "Carbamidomethyl": 4, "Carbamyl": 5, "Deamidated": 7},
    **{"Phospho": 21, "Dehydrated": 23, "Propionamide": 24, "Glu->pyro-Glu": 27},
    **{"Gln->pyro-Glu": 28, "Methyl": 34, "Oxidation": 35, "Dimethyl": 36, "Trimethyl": 37},
    **{"Methylthio": 39, "Sulfo": 40, "HexNAc": 43, "GG": 121, "GlyGly": 121, "Formyl": 122},
    **{"Label:13C(6)": 188, "iTRAQ4plex": 214, "Label:13C(6)15N(2)": 259},
    **{"Label:13C(6)15N(4)": 267, "Ammonia-loss": 385, "Label:2H(4)": 481, "iTRAQ8plex": 730},
    **{"TMT6plex": 737, "TMT": 739, "TMTpro": 2016},
    **{"Deamidation": 7, "Carbamidomethylation": 4, "TMT10plex": 737, "TMT16plex": 2016},
}
_BY_NAME = {name.lower(): f"UNIMOD:{number}" for name, number in _UNIMOD.items()}
_NAMES = {f"UNIMOD:{number}": name for name, number in reversed(_UNIMOD.items())}
_PHOSPHO, _ANY_MODIFICATION = "UNIMOD:21", "MOD:00000"
_TOKEN = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]|<[^>]*>|\{[^}]*\}|([A-Z?-])")
_SOFTWARE = f"[, , lmphos, {__version__}]"
_UNKNOWN_PLACE = -1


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
    }
    # The format has a row for each protein of a PSM.
    names = pa.concat_arrays([*pc.list_flatten(psms["proteins"]).chunks, pa.nulls(1, pa.string())])
    first = np.where(n_proteins, np.cumsum(n_proteins) - n_proteins, len(names) - 1)
    rows, protein = expand(first, np.maximum(n_proteins, 1))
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
        vocabulary, name = accession.partition(":")[0], _NAMES.get(accession, accession)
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
    codes, peptidoforms = encode(psms["rescored_peptidoform"])
    marks = [list(_marks(text)) for text in peptidoforms.to_pylist()]
    counts = np.array([len(found) for found in marks], np.int64)
    rows, mark = expand((np.cumsum(counts) - counts)[codes], counts[codes])
    position = np.array([at for found in marks for at, _ in found], np.int64)[mark]
    name, names = encode(pa.array([name for found in marks for _, name in found], pa.string()))
    accessions = [_accession(text) for text in names.to_pylist()]
    accession = pa.array(accessions, pa.string()).take(name[mark])

    candidates = pc.list_flatten(psms["candidates"])
    keys = pc.list_parent_indices(psms["candidates"]).to_numpy() << 32
    keys |= pc.struct_field(candidates, "offset").to_numpy()
    order = np.argsort(keys)
    found, candidate = join(rows << 32 | position, keys[order])
    probability = np.full(len(rows), np.nan)
    probability[found] = numbers_of(pc.struct_field(candidates, "probability"))[order[candidate]]
    probability[~flags_of(pc.equal(accession, _PHOSPHO))] = np.nan

    texts = joined(
        cells(pa.array(position, mask=position == _UNKNOWN_PLACE), "null"),
        joined("[MS, MS:1001876, modification probability, ", cells(probability), "]").fill_null(
            ""
        ),
        "-",
        accession,
    )
    lists = pa.LargeListArray.from_arrays(np.r_[0, np.cumsum(counts[codes])], texts)
    return pc.binary_join(lists, ","), sorted(set(accessions))


def _marks(peptidoform: str) -> Iterator[tuple[int, str]]:
    """Each modification's position and name. The termini are 0 and the length + 1."""
    tokens = _TOKEN.findall(peptidoform)
    symbols = [symbol for _, symbol in tokens]
    first_placed, position = symbols.index("?") if "?" in symbols else 0, 0
    for number, (name, symbol) in enumerate(tokens):
        if name:
            yield (_UNKNOWN_PLACE if number < first_placed else position), name
        elif symbol.isalpha() or (symbol == "-" and position):
            position += 1


def _accession(name: str) -> str:
    for part in name.split("#")[0].split("|"):
        part = re.sub(r"(?i)^(?:u|obs):", "", part)
        if re.fullmatch(r"(?i)(?:UNIMOD|MOD):\d+", part):
            return part.upper()
        if re.fullmatch(r"[+-]\d+(?:\.\d+)?", part):
            return f"CHEMMOD:{part}"
        if part.lower() in _BY_NAME:
            return _BY_NAME[part.lower()]
    log.warning("mzTab: %r has no known accession, and is written as %s", name, _ANY_MODIFICATION)
    return _ANY_MODIFICATION
