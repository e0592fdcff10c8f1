"""The rows of some proteins in a table of predictions: laid out, or found and checked."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of, is_fraction
from lmphos.columns.text import text_column
from lmphos.errors import InputError
from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.predictions import PREDICTIONS, WINDOW_FLANK


def site_columns(proteins: Sequence[Protein], layout: SiteLayout) -> list[pa.Array]:
    """The columns of PREDICTIONS that follow from the FASTA."""
    names = (
        [getattr(protein, part) for protein in proteins] for part in ("name", "accession", "gene")
    )
    return [
        *(pa.array(values, pa.string()).take(layout.owners) for values in names),
        pa.array(layout.positions.astype(np.int32)),
        text_column(layout.residues[:, None]),
        text_column(layout.windows(WINDOW_FLANK)),
    ]


def even_predictions(proteins: Sequence[Protein]) -> pa.Table:
    """For a step that needs the sites of these proteins, and favours none."""
    layout = SiteLayout.of([protein.sequence for protein in proteins], WINDOW_FLANK)
    names = PREDICTIONS.names[: PREDICTIONS.get_field_index("probability") + 1]
    even = np.full(len(layout.offsets), 0.5, np.float32)
    return pa.table([*site_columns(proteins, layout), even], names)


def rows_of(predictions: pa.Table, proteins: Sequence[Protein]) -> pa.Table:
    """By protein, and then by position."""
    layout = SiteLayout.of([protein.sequence for protein in proteins], WINDOW_FLANK)
    names = pa.array([protein.name for protein in proteins], pa.string())
    owners = pc.index_in(predictions["protein"], names).fill_null(-1).to_numpy()
    wanted = np.flatnonzero(owners >= 0)
    owners = owners[wanted]
    sites = layout.find(owners, predictions["position"].fill_null(0).to_numpy()[wanted])
    # A shard that was given twice does no harm: the first row of each site is taken.
    firsts = np.full(len(layout.offsets), len(predictions))
    np.minimum.at(firsts, sites[sites >= 0], wanted[sites >= 0])
    faulty = np.union1d(owners[sites < 0], layout.owners[firsts == len(predictions)])
    if not len(faulty):
        rows = predictions.take(firsts)
        same = flags_of(pc.equal(rows["window"], text_column(layout.windows(WINDOW_FLANK))))
        same = same & flags_of(pc.equal(rows["residue"], text_column(layout.residues[:, None])))
        faulty = np.unique(layout.owners[~same])
    if len(faulty):
        cause = "do not match the sequence of" if faulty[0] in owners else "lack"
        raise InputError(
            f"the predictions {cause} {proteins[faulty[0]].name} ({len(faulty):,} such proteins in "
            "all): were they made from another FASTA, or is a shard missing?"
        )
    if not is_fraction(rows["probability"]).all():
        raise InputError("the predictions hold a probability that is missing or outside 0 to 1")
    return rows
