"""Quantities with a row for each site and a column for each sample, as other tools read them."""

import logging
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, encode, nullable
from lmphos.columns.text import joined
from lmphos.errors import OutputError
from lmphos.files.atomic import atomic
from lmphos.files.stored import PathLike
from lmphos.files.text_output import write_header, write_rows
from lmphos.quantities.samples import Sample
from lmphos.sites.identifiers import identifiers

log = logging.getLogger(__name__)

Annotations = Mapping[str, Sequence[str | None]]  # of the samples


def annotations_of(samples: Sequence[Sample]) -> Annotations:
    fields = ("condition", "denominator", "block", "plex")
    found = {name: [getattr(sample, name) for sample in samples] for name in fields}
    return {name: values for name, values in found.items() if any(values)}


def wide_table(sites: pa.Table, names: Sequence[str], values: Floats) -> pa.Table:
    """`values` has a row for each sample."""
    titles = [f"sample {name}" if name in sites.column_names else name for name in names]
    return pa.table([*sites.columns, *map(nullable, values)], [*sites.column_names, *titles])


def _as_text(table: pa.Table, missing: str) -> pa.Table:
    columns = [column.cast(pa.string()).fill_null(missing) for column in table.columns]
    return pa.table(columns, table.column_names)


def write_perseus(
    sites: pa.Table, names: Sequence[str], values: Floats, annotations: Annotations, path: PathLike
) -> None:
    """With each column's type, and the conditions as rows to group by."""
    numbers = _as_text(wide_table(sites, names, values).drop_columns(sites.column_names), "NaN")
    kinds = {"position": "N", "multiplicity": "C", "residue": "C", "ms_status": "C"}
    rows = {"Type": ["E"] * len(names) + [kinds.get(name, "T") for name in sites.column_names]}
    for name, cells in annotations.items():
        rows[f"C:{name}"] = [cell or "" for cell in cells] + [""] * sites.num_columns
    table = pa.table([*numbers.columns, *sites.columns], numbers.column_names + sites.column_names)
    with atomic(path) as partial, partial.open("wb") as file:
        write_header(table.column_names, file, "\t")
        for name, (first, *more) in rows.items():
            write_header([f"#!{{{name}}}{first}", *more], file, "\t")
        write_rows(table, file, "\t")


def phosr_table(sites: pa.Table, names: Sequence[str], values: Floats) -> pa.Table:
    """Row names must differ, so the multiplicity follows the four parts that PhosR reads."""
    ids = identifiers(sites)["phosr_id"]
    ids = pc.coalesce(joined(ids, ";", sites["multiplicity"].cast(pa.string())), ids)
    return wide_table(pa.table({"id": ids}), names, values)


def write_gct(
    sites: pa.Table, names: Sequence[str], values: Floats, annotations: Annotations, path: PathLike
) -> None:
    """GCT 1.3 with PTM-SEA's flanking ids.

    An id may stand once: for the row with the most values, and then the fewest phosphates.
    """
    if sites["window"].null_count:
        raise OutputError(f"{path}: the quantities have no `window`, by which PTM-SEA knows a site")
    ids, n_values = identifiers(sites)["ptmsea_flanking"], (~np.isnan(values)).sum(axis=0)
    order = np.lexsort((sites["multiplicity"].fill_null(0).to_numpy(), -n_values))
    kept = np.sort(order[np.unique(encode(ids)[0][order], return_index=True)[1]])
    kept = kept[n_values[kept] > 0]
    described = sites.select(["site_group", "gene", "multiplicity"]).add_column(0, "id", ids)
    table = _as_text(wide_table(described.take(kept), names, values[:, kept]), "NA")
    n_described = described.num_columns - 1
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(f"#1.3\n{len(kept)}\t{len(names)}\t{n_described}\t{len(annotations)}\n".encode())
        write_header(table.column_names, file, "\t")
        for name, cells in annotations.items():
            line = [name, *["na"] * n_described, *(cell or "na" for cell in cells)]
            write_header(line, file, "\t")
        write_rows(table, file, "\t")
    if n_left := len(sites) - len(kept):
        log.info(
            "%s leaves out %s rows that have no value, or repeat a window", path, f"{n_left:,}"
        )


def check_anndata() -> None:
    if find_spec("anndata") is None:
        raise OutputError("--anndata needs a further package: pip install 'lmphos[anndata]'")


def write_anndata(
    sites: pa.Table,
    names: Sequence[str],
    values: Floats,
    annotations: Annotations,
    layers: Mapping[str, Floats],
    path: PathLike,
) -> None:
    import anndata
    import pandas as pd

    def frame(columns: Mapping[str, Sequence], index: Sequence[str]) -> "pd.DataFrame":
        # Categories, since the oldest readers know no text with missing values.
        own = {
            name: pd.Categorical(cells, pd.Index(sorted({*cells} - {None}), dtype=object))
            for name, cells in columns.items()
        }
        return pd.DataFrame(own, pd.Index(index, dtype=object))

    counts = joined("_M", sites["multiplicity"].cast(pa.string())).fill_null("")
    texts = sites.drop_columns(["position", "multiplicity"]).to_pydict()
    described = frame(texts, joined(sites["site_group"], counts).to_pylist())
    described["position"] = sites["position"].to_numpy()
    described["multiplicity"] = pd.array(sites["multiplicity"].to_pylist(), "Int32")
    data = anndata.AnnData(values, frame(annotations, names), described, layers=dict(layers))
    with atomic(path) as partial:
        data.write_h5ad(partial)
