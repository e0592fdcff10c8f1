"""Isotopic labels that a search gives as modifications, so that a PSM is of one channel."""

import re
from dataclasses import replace

import numpy as np

from lmphos.columns.arrays import Indexes
from lmphos.columns.ragged import greatest_item
from lmphos.peptides.modified import Peptides

# The mass that each adds, and its names.
_SILAC = {
    4.0251: r"label:2h\(4\)|unimod:481|lys4",
    6.0201: r"label:13c\(6\)|unimod:188|lys6|arg6",
    8.0142: r"label:13c\(6\)15n\(2\)|unimod:259|lys8|label",
    10.0083: r"label:13c\(6\)15n\(4\)|unimod:267|arg10",
}
_DIMETHYL = {
    32.0564: r"dimethyl:2h\(4\)|unimod:199",
    34.0631: r"dimethyl:2h\(4\)13c\(2\)|unimod:510",
    36.0757: r"dimethyl:2h\(6\)13c\(2\)|unimod:330",
}
_LIGHT_DIMETHYL = {28.0313: "dimethyl|unimod:36"}


def without_labels(peptides: Peptides) -> tuple[Peptides, Indexes]:
    """And each one's place in `channels.LABELS`, or -1 for all if none has a label."""
    marks, size = peptides.marks, len(peptides)
    residues = peptides.residues(marks.rows, marks.positions)
    silac, dimethyl, light = (
        np.array([_mass_of(name, known) for name in peptides.names])[marks.labels]
        for known in (_SILAC, _DIMETHYL, _LIGHT_DIMETHYL)
    )
    mass = np.where(np.isin(residues, list(b"KR")), silac, 0) + dimethyl
    if not (is_label := mass > 0).any():
        return peptides, np.full(size, -1)
    # The heaviest label of its kind is the heavy one, and any other the medium.
    kinds = np.where(dimethyl > 0, 0, residues)
    is_heavy = mass == greatest_item(kinds, mass, 256)[kinds]
    channels = greatest_item(marks.rows, is_label * (1 + is_heavy), size)
    is_label |= (light > 0) & dimethyl.any()
    return replace(peptides, marks=marks[~is_label]), np.nan_to_num(channels).astype(np.int64)


def _mass_of(name: str, known: dict[float, str]) -> float:
    written = re.fullmatch(r"\+\d+(\.\d+)?", name)
    for mass, names in known.items():
        if written and abs(float(name) - mass) <= (0.03 if written[1] or mass > 30 else 0.5):
            return mass
        if re.fullmatch(names, name.lower().removeprefix("u:")):
            return mass
    return 0.0
