"""The tables between PSMs and sites. They live in memory; docs/architecture.md shows their joins.

A table has no two rows with one key, and no order unless its comment gives one.
"""

from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from lmphos.schemas.sites import MS_STATUSES

Columns: TypeAlias = dict[str, pl.DataType | type[pl.DataType]]

ID = pl.UInt32
RESIDUES = pl.Series("residue", ["S", "T", "Y"], pl.Enum(["S", "T", "Y"]))
STATUS = pl.Enum(MS_STATUSES[::-1])  # the greater is the stronger evidence


@dataclass(frozen=True)
class Table:
    name: str
    key_columns: Columns
    other_columns: Columns

    @property
    def key(self) -> list[str]:
        return list(self.key_columns)

    @property
    def columns(self) -> Columns:
        return self.key_columns | self.other_columns

    def of(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The declared columns of a frame, in their types. An Enum keeps its own categories."""
        kinds = {name: kind for name, kind in self.columns.items() if kind is not pl.Enum}
        return frame.select(*self.columns).cast(pl.Schema(kinds))

    def empty(self) -> pl.DataFrame:
        kinds = {name: pl.Enum([]) if k is pl.Enum else k for name, k in self.columns.items()}
        return pl.DataFrame(schema=kinds)


# A sequence as a file writes it, with the proteins that the file names for it. In the key's order.
PEPTIDES = Table(
    "peptides",
    {"peptide_id": ID},
    {
        "peptide": pl.String,
        "sequence_id": ID,  # the same for peptides that are equal, I and L aside
        "n_locations": ID,
        "renamed": pl.Boolean,  # no named protein holds it, so it went to every protein that does
        "shared": pl.Boolean,  # it fits several places in the FASTA, named or not
        "contaminant": pl.Boolean,  # it has no location, because only contaminants hold it
    },
)

# In the key's order. `protein_id` numbers the FASTA's records, and `start` counts the residues
# before the peptide, so that position = start + offset.
PEPTIDE_LOCATIONS = Table(
    "peptide_locations", {"peptide_id": ID, "protein_id": ID, "start": pl.Int32}, {}
)

# Each S, T and Y of each peptide, in the key's order.
PEPTIDE_SITES = Table(
    "peptide_sites",
    {"peptide_id": ID, "offset": pl.UInt16},
    {"residue": pl.Enum, "prediction": pl.Float64, "prior_log_odds": pl.Float64},
)

# Where each of those lies in a protein that has predictions, in the key's order.
SITE_LOCATIONS = Table(
    "site_locations",
    {"peptide_id": ID, "offset": pl.UInt16, "protein_id": ID, "position": pl.Int32},
    {},
)

# Each S, T and Y of those proteins, in the key's order. `merge` adds the columns of Sites.
SITES = Table(
    "sites",
    {"protein_id": ID, "position": pl.Int32},
    {"residue": pl.Enum, "prediction": pl.Float64},
)

# In the key's order. `psm_id` is a row of the PSM table, and so one run, spectrum and rank.
PSMS = Table(
    "psms",
    {"psm_id": ID},
    {
        "source": pl.Enum,
        "search": pl.Enum,
        "run": pl.Enum,
        "retention_time": pl.Float64,
        "accepted": pl.Boolean,
        "rescued": pl.Boolean,  # the engine's own ranking would have rejected it
        "peptide_id": ID,
        "sequence_id": ID,
        "n_sites": pl.UInt16,  # its rows in `psm_sites`; 0 for a peptide with no phosphate
        "n_phosphates": pl.UInt16,
        "has_other_places": pl.Boolean,  # the search allowed a phosphate on another of its residues
        "has_score": pl.Boolean,  # it was localized by a score that is no probability
        "is_placement": pl.Boolean,  # its one probability is that of all its phosphates together
    },
)

# Each S, T and Y of each phosphorylated PSM. A peptide's rows lie together, which makes grouping
# them several times as quick.
PSM_SITES = Table(
    "psm_sites",
    {"psm_id": ID, "offset": pl.UInt16},
    {
        # Of its PSM
        "peptide_id": ID,
        "run": pl.Enum,
        "n_phosphates": pl.UInt16,
        "rescued": pl.Boolean,
        # What the engine and its localizer said
        "probability": pl.Float64,
        "assigned": pl.Boolean,
        "listed": pl.Boolean,  # the file counts it among the possible sites
        "is_only_place": pl.Boolean,  # the sequence settles it, and no number speaks against it
        # What lmphos makes of it
        "spectrum_probability": pl.Float64,  # completed, so that a PSM's sum is its phosphates
        "has_probability": pl.Boolean,  # that number is given, or follows from those that are
        "status": STATUS,
        "posterior": pl.Float64,
        "placed": pl.Boolean,
        "prior_choice": pl.Boolean,
        "left": pl.Boolean,  # a broken tie took a phosphate from here
        "arrived": pl.Boolean,  # it brought one here
    },
)

# By how much a search multiplies the prior odds of S, T and Y.
RESIDUE_FACTORS = Table(
    "residue_factors", {"search": pl.Enum, "residue": pl.Enum}, {"factor": pl.Float64}
)

# Where each accepted row of a table of sites lies. By row, with the first protein it names first.
SITE_ROW_LOCATIONS = Table(
    "site_row_locations", {"site_row_id": ID, "protein_id": ID, "position": pl.Int32}, {}
)

# A feature is a precursor, or a row of a table of sites at one multiplicity. `measurement` numbers
# the runs and channels.
FEATURES = Table(
    "features",
    {"feature_id": ID, "measurement": pl.Int32},
    {"value": pl.Float64, "transferred": pl.Boolean},
)

# The site groups that each feature counts for. `leader` is as in `Merged.sites`.
FEATURE_SITES = Table(
    "feature_sites",
    {"feature_id": ID, "leader": ID},
    {"multiplicity": pl.Int32, "ms_status": STATUS, "peptidoform": pl.String, "charge": pl.Int32},
)
