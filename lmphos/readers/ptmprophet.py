"""PTMProphet's columns for phosphate, which FragPipe adds to several tables."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.text import nth_items
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.peptides.modified import Peptides
from lmphos.readers.localization import inline_probabilities


class PtmProphet:
    """The title has the residues and the mass: `STY:79.9663`, or `STY.79.966331` after R."""

    def __init__(self, sheet: Sheet) -> None:
        self.titles: list[str] = []
        self.residues: set[str] = set()
        for title in sheet.header:
            if found := re.fullmatch(r"(?i)([a-z]+)[:._ ]+(\d+)[._,](\d+)", title):
                residues = found[1].upper() if found[1].islower() else found[1]
                if proforma_name(f"+{found[2]}.{found[3]}", residues[0]) == PHOSPHO:
                    self.titles.append(title)
                    self.residues |= set(residues)
        self.titles = self.titles or sheet.matching("phosphositelocalization")
        self.roles = {title: [title] for title in self.titles}
        self.roles["best scan"] = [f"{title} Best Scan" for title in self.titles]

    def localized(self, peptides: Peptides, rows: Rows) -> Peptides:
        if not self.titles:
            return peptides
        first, *more = (inline_probabilities(peptides, rows.text(title)) for title in self.titles)
        return peptides.localized(sum(more, first))

    def best_runs(self, rows: Rows) -> pa.Array:
        return runs_in(rows.text("best scan"))


def runs_in(spectra: pa.Array) -> pa.Array:
    """From `run.00123.00123.2`."""
    return nth_items(pc.split_pattern(spectra, ".", max_splits=3, reverse=True), -4)
