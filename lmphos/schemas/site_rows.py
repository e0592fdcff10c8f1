"""The rows of a table of sites (MaxQuant's, FragPipe's, a plain list). They are not PSMs."""

import polars as pl
import pyarrow as pa

SITE_ROWS = pa.schema(
    [
        ("source", pa.string()),
        ("source_row", pa.int64()),
        ("run", pa.string()),
        ("proteins", pa.list_(pa.string())),
        ("positions", pa.list_(pa.int32())),  # as the file states them, one for each protein
        ("residue", pa.string()),
        ("peptide", pa.string()),  # the bare peptide or sequence window; null in a plain list
        ("offset", pa.int32()),  # of the site in `peptide`, 1-based
        ("n_phosphates", pa.int32()),
        ("probability", pa.float64()),
        (
            "least_probability",
            pa.float64(),
        ),  # where a table gives only the threshold that it passed
        ("is_candidate", pa.bool_()),  # listed, though the tool put no phosphate here
        ("q_value", pa.float64()),
        ("is_decoy", pa.bool_()),
        ("is_contaminant", pa.bool_()),
        ("accepted", pa.bool_()),
        ("leading_protein", pa.string()),  # as in the PSM table
    ]
)

# The cells of such a table that hold an intensity or a ratio.
SITE_VALUES = pl.Schema(
    {
        "source_row": pl.Int64,
        "column": pl.Int32,
        "value": pl.Float64,  # as it is written, so perhaps a logarithm
        "multiplicity": pl.Int8,
        "probability": pl.Float32,  # of the site in this run, where every candidate has a value
        "transferred": pl.Boolean,
    }
)
