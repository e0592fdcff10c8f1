"""From measured values to one for each site and sample: summed, normalized and bridged."""

import logging
from dataclasses import dataclass

import numpy as np

from lmphos.columns.arrays import Floats, Indexes, ranks_of, sums_by
from lmphos.quantities.normalization import FEWEST_SHARED, loading_offsets, medians
from lmphos.quantities.samples import Samples, some_of

log = logging.getLogger(__name__)

_FEW_SHARED = 20


@dataclass(frozen=True)
class SampleValues:
    """By site, and then by sample."""

    sites: Indexes
    samples: Indexes
    plain: Floats  # the sum of the intensities, or the mean of the log2 ratios
    normalized: Floats  # in log2; NaN where a plex lacks the reference to bridge it by
    offsets: Floats  # for each sample: what normalization took away, in log2
    cell_of_value: Indexes  # for each value that was given

    @classmethod
    def of(
        cls,
        sites: Indexes,
        measurements: Indexes,
        values: Floats,
        samples: Samples,
        *,
        are_ratios: bool = False,
        normalize: bool = True,
    ) -> "SampleValues":
        """`values` are intensities or log2 ratios, of measurements that are part of a sample.

        Fractions add up. Repeats, where the design shows them, are normalized one by one and then
        averaged, so that a value that one of them lacks does not halve the sample's.
        """
        n_samples, n_repeats = len(samples.each), int(samples.repeats.max(initial=0)) + 1
        is_used = samples.numbers >= 0
        column = np.zeros(len(is_used), np.int64)
        column[is_used], columns = ranks_of(
            (samples.numbers * n_repeats + samples.repeats)[is_used]
        )
        sample_of_column = columns // n_repeats
        site, column = sites, column[measurements]
        cell, cells = ranks_of(sites * len(columns) + column)
        site, column = _of_cells(cell, site, len(cells)), _of_cells(cell, column, len(cells))
        plain = _means(cell, values) if are_ratios else sums_by(cell, values)
        logs = plain if are_ratios else np.log2(plain)

        plexes = {plex: n for n, plex in enumerate(dict.fromkeys(s.plex for s in samples.each))}
        plex = np.array([plexes[sample.plex] for sample in samples.each], np.int64)
        offsets = np.zeros(len(columns))
        if normalize and len(logs) and (are_ratios or len(columns) > 1):
            offsets, n_shared = _offsets(site, column, logs, plex[sample_of_column], are_ratios)
            _warn_of_few(n_shared, [samples.each[n].name for n in sample_of_column])
        logs, sample = logs - offsets[column], sample_of_column[column]
        if n_repeats > 1:
            of_repeat, cells = ranks_of(site * n_samples + sample)
            site, sample = np.divmod(cells, n_samples)
            plain = _means(of_repeat, plain) if are_ratios else sums_by(of_repeat, plain)
            logs, cell = _means(of_repeat, logs), of_repeat[cell]
        if not are_ratios:
            logs = _bridged(site, sample, logs, plex, samples)
        return cls(site, sample, plain, logs, _means(sample_of_column, offsets), cell)

    def matrix(self, n_sites: int, values: Floats | None = None) -> Floats:
        """The normalized values, or these: a row for each sample, and NaN for what is missing."""
        matrix = np.full((len(self.offsets), n_sites), np.nan)
        matrix[self.samples, self.sites] = self.normalized if values is None else values
        return matrix


def _of_cells(cell: Indexes, of_values: Indexes, n_cells: int) -> Indexes:
    found = np.empty(n_cells, np.int64)
    found[cell] = of_values
    return found


def _means(groups: Indexes, values: Floats) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups)


def _offsets(
    sites: Indexes, columns: Indexes, logs: Floats, plex: Indexes, are_ratios: bool
) -> tuple[Floats, Indexes]:
    """Within each plex, where a site's values are comparable, and then between the plexes."""
    if are_ratios:  # both sides of a ratio have the site, so no missing value biases the median
        counts = np.bincount(columns, minlength=len(plex))
        return np.where(counts >= FEWEST_SHARED, medians(columns, logs, len(plex)), 0), counts
    if (n_plexes := int(plex.max()) + 1) == 1:
        return loading_offsets(sites, columns, logs, len(plex))
    in_plex, pairs = ranks_of(sites * n_plexes + plex[columns])
    offsets, n_shared = loading_offsets(in_plex, columns, logs, len(plex))
    levels = _means(in_plex, logs - offsets[columns])
    return offsets + loading_offsets(*np.divmod(pairs, n_plexes), levels, n_plexes)[0][
        plex
    ], n_shared


def _warn_of_few(n_shared: Indexes, names: list[str]) -> None:
    for is_few, words in (
        (
            n_shared < FEWEST_SHARED,
            f"Not normalized, with fewer than {FEWEST_SHARED} sites to go by",
        ),
        (
            (n_shared >= FEWEST_SHARED) & (n_shared < _FEW_SHARED),
            f"Normalized on fewer than {_FEW_SHARED} sites, which may hide a true change",
        ),
    ):
        if is_few.any():
            log.warning("%s: %s", words, some_of(names[n] for n in np.flatnonzero(is_few)))


def _bridged(
    sites: Indexes, sample: Indexes, logs: Floats, plex: Indexes, samples: Samples
) -> Floats:
    """Each plex is moved, site by site, until its reference is at the references' mean."""
    is_reference = np.array([each.is_reference for each in samples.each], bool)
    n_plexes = int(plex.max(initial=0)) + 1
    if n_plexes == 1:
        return logs
    if len(set(plex[is_reference])) < n_plexes:
        cause = "not every plex has a" if is_reference.any() else "there is no"
        log.info("%d plexes are kept as blocks, since %s reference channel", n_plexes, cause)
        return logs
    in_plex, pairs = ranks_of(sites * n_plexes + plex[sample])
    chosen, site = is_reference[sample], pairs // n_plexes
    with np.errstate(invalid="ignore"):
        counts = np.bincount(in_plex, chosen)
        levels = np.bincount(in_plex, logs * chosen) / counts
        common = np.bincount(site, np.nan_to_num(levels)) / np.bincount(site, counts > 0)
    bridged = logs + (common[site] - levels)[in_plex]
    log.info("%d plexes are bridged by their reference channels", n_plexes)
    if n_lost := int(np.isnan(bridged).sum()):
        log.warning(
            "%s values have no log2_intensity: their plex's reference lacks the site", f"{n_lost:,}"
        )
    return bridged
