"""The data of the protein view, packed so that a proteome's worth of sites stays small.

The sequences are joined into one text, in which the sites are the lower-case letters. The other
arrays have an entry for each site in that order, or for each observed site.
"""

import base64
import zlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Indexes, encode, flags_of, numbers_of
from lmphos.columns.ragged import greatest_item
from lmphos.errors import InputError
from lmphos.proteins.fasta import MAX_RESIDUES
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.reporting.study import Study
from lmphos.schemas.predictions import WINDOW_FLANK

# Room for a human proteome. Past either limit, the proteins with the least evidence are left out.
MAX_VIEW_PROTEINS = 50_000
MAX_VIEW_RESIDUES = 12_000_000

_EVIDENCE_COLUMNS = (
    *("n_psms", "n_localized_psms", "n_runs", "n_moved_psms"),
    *("ms_probability", "posterior", "site_q_value", "rescued", "shared"),
)
_WIDTH = 2 * WINDOW_FLANK + 1
_PADDING, _UNKNOWN = b"_."
_LOWER_CASE = 0x20


def protein_view(study: Study, proteome: Proteome | None) -> dict[str, Any]:
    sites = study.sites
    owner, names = encode(sites["protein"])
    position = sites["position"].to_numpy().astype(np.int64)
    if len(sites) and not 1 <= position.min() <= position.max() <= MAX_RESIDUES:
        raise InputError(f"the positions of sites must be from 1 to {MAX_RESIDUES:,}")
    windows = _windows(sites)
    proteins = None if proteome is None else _find(names.to_pylist(), proteome)
    if proteins is None:
        ends = position + (windows[:, WINDOW_FLANK + 1 :] != _PADDING).sum(axis=1)
        lengths = greatest_item(owner, ends, len(names)).astype(np.int64)
    else:
        lengths = np.array([len(protein.sequence) for protein in proteins], np.int64)

    n_observed = np.bincount(owner[study.observed], minlength=len(names))
    shown = np.argsort(-n_observed, kind="stable")[:MAX_VIEW_PROTEINS]
    shown = shown[np.cumsum(lengths[shown]) <= MAX_VIEW_RESIDUES]
    # Padding between the proteins lets each window be laid over the text as it is.
    spans = lengths[shown] + WINDOW_FLANK
    starts = np.full(len(names), -1)
    starts[shown] = np.cumsum(spans) - spans + WINDOW_FLANK
    rows = np.flatnonzero(starts[owner] >= 0)
    rows = rows[np.argsort(starts[owner[rows]] + position[rows], kind="stable")]
    places = starts[owner[rows]] + position[rows] - 1

    sequences = [proteins[n].sequence if proteins else "." * lengths[n] for n in shown]
    text = np.frombuffer(bytearray(("_" * WINDOW_FLANK).join(["", *sequences, ""]), "ascii"), "u1")
    faulty = position[rows] > lengths[owner[rows]]
    if not faulty.any():
        faulty = _lay_windows(text, places, windows[rows], fill=proteins is None)
    if faulty.any():
        name = names[owner[rows[faulty][0]]]
        against = "one another" if proteins is None else "its sequence: is this another FASTA?"
        raise InputError(f"the sites of {name} do not match {against}")
    if (repeated := np.flatnonzero(np.diff(places) == 0)).size:
        row = rows[repeated[0]]
        raise InputError(f"position {position[row]} of {names[owner[row]]} has several rows")
    text[places] |= _LOWER_CASE

    genes = sites["gene"].take(np.unique(owner, return_index=True)[1][shown])
    return {
        "proteins": {
            "name": names.take(shown).to_pylist(),
            "gene": genes.to_pylist(),
            "description": [_description(proteins[n]) if proteins else "" for n in shown],
            "start": starts[shown].tolist(),
            "length": lengths[shown].tolist(),
            "n_sites": np.bincount(owner, minlength=len(names))[shown].tolist(),
            "n_observed": n_observed[shown].tolist(),
        },
        "n_left_out": len(names) - len(shown),
        "whole_sequences": proteins is not None,
        "text": _packed(text),
        **_site_arrays(study, rows),
    }


def _site_arrays(study: Study, rows: Indexes) -> dict[str, Any]:
    sites = study.sites
    observed = sites.select(_EVIDENCE_COLUMNS).take(rows[study.observed[rows]])
    return {
        "thousandths": _packed(np.rint(numbers_of(sites["probability"])[rows] * 1e3).astype("<u2")),
        "status": _packed(study.status[rows].astype("u1")),
        "predicted": _packed(flags_of(sites["predicted"])[rows]),
        "evidence": {
            name: _packed(numbers_of(observed[name]).astype("<f4")) for name in _EVIDENCE_COLUMNS
        },
    }


def _windows(sites: pa.Table) -> NDArray[np.uint8]:
    flank = f"[A-Z_]{{{WINDOW_FLANK}}}"
    sound = pc.match_substring_regex(sites["window"], f"^{flank}[{SITE_RESIDUES}]{flank}$")
    if not flags_of(sound).all():
        raise InputError(f"each site's window must be {_WIDTH} residues around an S, T or Y")
    column = sites["window"].cast(pa.binary(_WIDTH)).combine_chunks()
    codes = np.frombuffer(column.buffers()[1] or b"", np.uint8)
    return codes[column.offset * _WIDTH :][: len(column) * _WIDTH].reshape(-1, _WIDTH)


def _lay_windows(
    text: NDArray[np.uint8], places: Indexes, windows: NDArray[np.uint8], fill: bool
) -> NDArray[np.bool_]:
    """Which windows disagree with the text. With `fill`, they first supply its unknown residues."""
    offsets = list(enumerate(range(-WINDOW_FLANK, WINDOW_FLANK + 1)))
    for column, offset in offsets if fill else ():
        unknown = text[places + offset] == _UNKNOWN
        text[places[unknown] + offset] = windows[unknown, column]
    faulty = np.zeros(len(places), bool)
    for column, offset in offsets:
        faulty |= text[places + offset] != windows[:, column]
    return faulty


def _find(names: list[str], proteome: Proteome) -> list[Protein]:
    if missing := [name for name in names if name not in proteome.index]:
        raise InputError(
            f"the FASTA lacks {missing[0]} ({len(missing):,} such proteins in all): "
            "were the sites made from another one?"
        )
    return [proteome.proteins[proteome.index[name]] for name in names]


def _description(protein: Protein) -> str:
    """Without UniProt's trailing fields, which would match every search for "Homo"."""
    return protein.description.partition(" OS=")[0][:200]


def _packed(values: np.ndarray) -> str:
    # Sequences and scores hardly repeat, so looking only for runs is both quicker and smaller.
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(packer.compress(values.tobytes()) + packer.flush()).decode()
