"""Features: what was measured in each run and channel, and the site groups that it counts for."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from lmphos.quantities.channels import channel_key
from lmphos.schemas.core import FEATURE_SITES, FEATURES
from lmphos.searches.results import ValueColumn


@dataclass(frozen=True)
class Measurement:
    """One channel of one run, or one column of a table of sites.

    Stored tables of quantities hold these under the names of the fields.
    """

    run: str
    channel: str | None = None  # a `channels.channel_key`
    sample: str | None = None  # the engine's own
    title: str | None = None  # of the column
    source: str | None = None  # the table of sites, whose values may be on any scale
    is_ratio: bool = False
    is_from_design: bool = False  # only that shows the column to hold values
    known_as: str | None = (
        None  # its sample: in a stored table, or by the engine's name for the channel
    )
    is_inferred: bool = False  # from that name, since the table does not record its runs

    @classmethod
    def of_column(cls, column: ValueColumn, source: str) -> "Measurement":
        run, channel = column.run or source, channel_key(column.channel)
        return cls(run, channel, None, column.title, source, column.is_ratio, column.is_from_design)

    def __str__(self) -> str:
        return f"{self.run}, channel {self.channel}" if self.channel else self.run


@dataclass(frozen=True)
class Features:
    measurements: list[Measurement] = field(default_factory=list)  # with a run's channels in order
    values: pl.DataFrame = field(default_factory=FEATURES.empty)
    sites: pl.DataFrame = field(default_factory=FEATURE_SITES.empty)
    left_out: Counter[str] = field(default_factory=Counter)  # values, by the reason

    def __add__(self, other: "Features") -> "Features":
        if not self.measurements:
            return Features(
                other.measurements, other.values, other.sites, self.left_out + other.left_out
            )
        feature = (
            pl.col("feature_id") + (self.sites.select(pl.col("feature_id").max()).item() or 0) + 1
        )
        values = other.values.with_columns(feature, pl.col("measurement") + len(self.measurements))
        return Features(
            self.measurements + other.measurements,
            pl.concat([self.values, values]),
            pl.concat([self.sites, other.sites.with_columns(feature)]),
            self.left_out + other.left_out,
        )
