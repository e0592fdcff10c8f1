import io

import pandas as pd
import pytest

import lmphos

# P1: AASPEK has S5, GGSAATPLR S11 and T14, and DDYEEK Y20. P2 has GGSAATPLR too, and VVSPLK.
PROTEINS = {"P1": "MKAASPEKGGSAATPLRDDYEEK", "P2": "MRVVSPLKGGSAATPLR", "P3": "MKLLTPGR"}


def as_text(text, separator="\t"):
    """A table in which ` | ` parts the cells."""
    rows = [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture
def save(tmp_path):
    def write(text, name="results.txt", separator="\t"):
        (tmp_path / name).write_text(as_text(text, separator))
        return tmp_path / name

    return write


@pytest.fixture
def table():
    return lambda text: pd.read_csv(io.StringIO(as_text(text)), sep="\t")


@pytest.fixture
def proteins():
    return dict(PROTEINS)


@pytest.fixture
def quantify(save):
    def run(results, design=None, name="results.txt", **options):
        results = save(results, name) if isinstance(results, str) else results
        design = save(design, "design.tsv") if isinstance(design, str) else design
        return lmphos.quantify(results, PROTEINS, design=design, **options)

    return run


@pytest.fixture
def sums():
    """{(site group, multiplicity, sample): intensity}, with 0 for an unknown multiplicity."""

    def by_cell(quantities, column="intensity"):
        counts = quantities.multiplicity.fillna(0).astype(int)
        keys = list(zip(quantities.site_group, counts, quantities["sample"], strict=True))
        assert len(set(keys)) == len(keys)
        return dict(zip(keys, quantities[column], strict=True))

    return by_cell
