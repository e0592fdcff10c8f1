"""The Quantities table: features summed to site group, multiplicity and sample."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import Floats, Indexes, nullable, sums_by
from lmphos.columns.frames import table_of
from lmphos.columns.ragged import ranges
from lmphos.errors import InputError, NoQuantitiesError
from lmphos.quantities.design import Design
from lmphos.quantities.features import Features, Measurement
from lmphos.quantities.precursors import precursor_features
from lmphos.quantities.sample_values import SampleValues
from lmphos.quantities.samples import Samples
from lmphos.quantities.scales import on_one_scale
from lmphos.quantities.site_table_values import site_table_features
from lmphos.quantities.study_values import StudyValues
from lmphos.readers.runs import RAW_SUFFIX
from lmphos.schemas.quantities import QUANTIFIED_SITES, QUANTITIES
from lmphos.sites.merging import Merged

log = logging.getLogger(__name__)

_KEY = ["leader", "multiplicity"]
# Parquet's dictionary of a column holds about this many site names.
_SITES_AT_ONCE, _ROWS_AT_ONCE = 15_000, 1_000_000


def gather_features(merged: Merged, psms: pa.Table) -> Features:
    """A run's values come from its PSMs, or else from the first table that has the site in it."""
    features = precursor_features(merged, psms)
    of_psms = _run_keys(features.measurements)
    for table in merged.mapped.results.value_tables:
        found, earlier = site_table_features(merged, table), _run_keys(features.measurements)
        own = [_run_keys([each]) for each in found.measurements]
        # With no experiments, MaxQuant's table of sites has only the sum over all runs.
        is_sum = np.array([bool(of_psms) and not column.run for column in table.columns], bool)
        has_psms = np.array([keys <= of_psms for keys in own], bool) | is_sum
        is_earlier = np.array([keys <= earlier for keys in own], bool)
        if (has_psms | is_earlier).any():
            known = found.sites.join(features.sites, "leader", "semi")["feature_id"]
            measurement = found.values["measurement"].to_numpy()
            is_known = found.values["feature_id"].is_in(known.implode()).to_numpy()
            is_repeat = has_psms[measurement] | (is_earlier[measurement] & is_known)
            if is_repeat.any():
                log.warning("%s repeats runs of another file, whose values are taken", table.source)
                found.left_out["given_twice"] += int(is_repeat.sum())
                found = replace(found, values=found.values.filter(~is_repeat))
        features += found
    return features


def _run_keys(measurements: list[Measurement]) -> set[str]:
    names = (name for each in measurements for name in (each.run, each.sample) if name)
    return {RAW_SUFFIX.sub("", name).casefold() for name in names}


@dataclass(frozen=True)
class Quantities:
    sites: pa.Table  # QUANTIFIED_SITES, by protein, position and multiplicity
    samples: Samples
    values: SampleValues
    n_features: Indexes  # for each of the values
    n_transferred: Floats  # NaN where the file does not say
    are_ratios: bool
    features: Features  # those that were used, on one scale; each of their sites has its `site`

    @classmethod
    def of(
        cls, merged: Merged, features: Features, design: Design | None, normalize: bool
    ) -> "Quantities":
        measurement, given = (features.values[name].to_numpy() for name in ("measurement", "value"))
        has_values = np.bincount(measurement, given != 0, len(features.measurements)) > 0
        if not has_values.any():
            raise NoQuantitiesError(
                f"no site can be quantified: {left_out_in_words(features.left_out)}"
            )
        samples = Samples.of(features.measurements, has_values, design)
        scaled, are_ratios = on_one_scale(measurement, given, samples)
        is_given, is_used = ~np.isnan(scaled), samples.numbers[measurement] >= 0
        left_out = features.left_out + Counter(excluded=int((~is_used & (given != 0)).sum()))
        values = features.values.with_columns(value=scaled)
        if not (is_used := is_used & is_given).all():
            values = values.filter(is_used)
        if not len(values):
            raise InputError("no site can be quantified: the design excludes every run")

        has_value = np.bincount(values["feature_id"].to_numpy()) > 0
        is_measured = pl.col("feature_id").is_in(pl.Series(np.flatnonzero(has_value)).implode())
        sites, of_features = _sites(merged, features.sites.filter(is_measured))
        rows, site = _each_site_of(values["feature_id"].to_numpy(), of_features)
        summed = SampleValues.of(
            site,
            values["measurement"].to_numpy()[rows],
            values["value"].to_numpy()[rows],
            samples,
            are_ratios=are_ratios,
            normalize=normalize,
        )
        transferred = values["transferred"].cast(pl.Float32).to_numpy()[rows]
        counts = np.bincount(summed.cell_of_value), sums_by(summed.cell_of_value, transferred)
        used = Features(features.measurements, values, of_features, left_out)
        return cls(sites, samples, summed, *counts, are_ratios, used)

    def parts(self) -> Iterator[pa.Table]:
        """The table, with its text as dictionaries: a site's is the same in every sample."""
        values, each = self.values, self.samples.each
        by_sample = {
            name: pa.array(
                [getattr(sample, field) for sample in each], pa.string()
            ).dictionary_encode()
            for name, field in (("sample", "name"), ("plex", "plex"))
        }
        firsts = np.union1d(
            values.sites[::_ROWS_AT_ONCE], np.arange(0, len(self.sites), _SITES_AT_ONCE)
        )
        for first, last in pairwise([*firsts.tolist(), len(self.sites)]):
            span = slice(*np.searchsorted(values.sites, [first, last]))
            site, sample = pa.array(values.sites[span] - first), pa.array(values.samples[span])
            columns = {name: texts.take(sample) for name, texts in by_sample.items()}
            for name in self.sites.column_names:
                own = self.sites[name][first:last].combine_chunks()
                columns[name] = (own.dictionary_encode() if own.type == pa.string() else own).take(
                    site
                )
            plain, absent = ("log2_ratio", "intensity")[:: 1 if self.are_ratios else -1]
            n_features, n_transferred = self.n_features[span], self.n_transferred[span]
            is_unknown = np.isnan(n_transferred)
            columns |= {
                plain: pa.array(values.plain[span]),
                absent: pa.nulls(len(site), pa.float64()),
                "log2_intensity": nullable(values.normalized[span]),
                "n_features": pa.array(n_features.astype(np.int32)),
                "transferred": pa.array(n_transferred == n_features, mask=is_unknown),
                "n_transferred": pa.array(
                    np.nan_to_num(n_transferred).astype(np.int32), mask=is_unknown
                ),
            }
            yield pa.table([columns[name] for name in QUANTITIES.names], QUANTITIES.names)

    def table(self) -> pa.Table:
        return pa.concat_tables(part.cast(QUANTITIES) for part in self.parts())

    def study_values(self, design: Design) -> StudyValues:
        values, samples = self.values.matrix(len(self.sites)), self.samples
        return StudyValues(
            self.sites, samples.each, values, self.are_ratios, samples.named_in(design)
        )

    def record(self) -> dict[str, Any]:
        """For the table's metadata: by it, `compare` knows each sample's runs."""
        samples, names = self.samples, [*self.samples.names, None]
        measurements = [
            replace(each, known_as=names[number])
            for each, number in zip(samples.measurements, samples.numbers, strict=True)
        ]
        return {
            "measurements": [{k: v for k, v in vars(each).items() if v} for each in measurements],
            "log2_offsets": dict(zip(samples.names, self.values.offsets.tolist(), strict=True)),
            "values": {"used": len(self.features.values), **+self.features.left_out},
        }

    def log_counts(self) -> None:
        n_used, left_out = len(self.features.values), +self.features.left_out
        log.info(
            "Values of phosphopeptides: %s = %s used%s",
            *(f"{n_used + left_out.total():,}", f"{n_used:,}"),
            f" + {left_out_in_words(left_out, ' + ')}" if left_out else "",
        )
        if n_unscored := self.sites["ms_status"].to_pylist().count("unscored"):
            log.warning(
                "%s quantified sites rest on places that no localizer scored; their ms_status is "
                "unscored",
                f"{n_unscored:,}",
            )
        log.info(
            "Quantities: %s site groups in %s samples, with %s values, of which %s are transferred",
            f"{len(self.sites['site_group'].unique()):,}",
            *(f"{len(self.samples.each):,}", f"{len(self.n_features):,}"),
            f"{(self.n_transferred == self.n_features).sum():,}",
        )


def left_out_in_words(counts: Counter[str], separator: str = ", ") -> str:
    parts = (f"{count:,} {reason.replace('_', ' ')}" for reason, count in (+counts).items())
    return separator.join(parts) or "no accepted phosphopeptide has a value"


def _sites(merged: Merged, of_features: pl.DataFrame) -> tuple[pa.Table, pl.DataFrame]:
    """The quantified sites, and FEATURE_SITES with each one's row among them as `site`."""
    leaders = merged.sites.with_row_index("row").filter(pl.col("leader") == pl.col("leader_rank"))
    sites = of_features.group_by(_KEY).agg(pl.col("ms_status").min())
    sites = sites.join(leaders.select("leader", "site_group", "row"), "leader")
    names = ["protein", "position", "accession", "gene", "residue", "window"]
    described = merged.predictions.select(names).take(sites["row"].to_arrow())
    sites = sites.with_columns(*pl.DataFrame(described)).sort("protein", "position", "multiplicity")
    numbers = sites.select(_KEY).with_row_index("site")
    of_features = of_features.join(numbers, _KEY, nulls_equal=True).sort("feature_id", "site")
    return table_of(sites, QUANTIFIED_SITES), of_features


def _each_site_of(features: Indexes, of_features: pl.DataFrame) -> tuple[Indexes | slice, Indexes]:
    """The values' rows and their sites. A doubly phosphorylated peptide has each row twice."""
    counts, sites = (
        np.bincount(of_features["feature_id"].to_numpy()),
        of_features["site"].to_numpy(),
    )
    starts = (np.cumsum(counts) - counts)[features]
    rows, items = (slice(None), starts) if counts.max() == 1 else ranges(starts, counts[features])
    return rows, sites.astype(np.int64)[items]
