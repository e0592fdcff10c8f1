"""Whether a table's values are intensities or ratios, and whether they are logarithms."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lmphos.columns.arrays import Floats, Indexes
from lmphos.errors import NoQuantitiesError
from lmphos.quantities.design import Scale
from lmphos.quantities.samples import Samples

log = logging.getLogger(__name__)

INTENSITY, LOG2_INTENSITY, LOG2_RATIO = Scale(False), Scale(False, 2), Scale(True, 2)
# No instrument's intensities stay under the first, and their log2 centres above the second.
_HIGHEST_LOG2, _LOWEST_MEDIAN_LOG2 = 50, 12
_ENOUGH = 1_000_000  # values, to tell that
_REMEDY = "add a column `value` to the design: intensity, log2 intensity, ratio or log2 ratio"


def on_one_scale(measurement: Indexes, values: Floats, samples: Samples) -> tuple[Floats, bool]:
    """Intensities or log2 ratios, with NaN for what is missing; and whether they are ratios."""
    scales = _scales(measurement, values, samples)
    used = {scales[n]: samples.measurements[n] for n in np.flatnonzero(samples.numbers >= 0)}
    kinds = {scale.is_ratio: each for scale, each in used.items()}
    if len(kinds) > 1:
        raise NoQuantitiesError(
            f"{kinds[True]} holds ratios and {kinds[False]} intensities; quantify them apart"
        )
    converted = values
    for scale in used:
        is_own = np.array([each == scale for each in scales])
        if not scale.log_base and is_own[negative := measurement[values < 0]].any():
            named = samples.measurements[negative[is_own[negative]][0]]
            raise NoQuantitiesError(
                f"{named} has values below 0, so it may hold logarithms; {_REMEDY}"
            )
        if is_own.all():
            return _converted(values, scale), scale.is_ratio
        converted = np.where(
            is_own[measurement],
            _converted(np.where(is_own[measurement], values, np.nan), scale),
            converted,
        )
    return converted, True in kinds


def _converted(values: Floats, scale: Scale) -> Floats:
    with np.errstate(all="ignore"):
        if scale.is_ratio and scale.log_base:
            return values * np.log2(scale.log_base)
        given = np.where(values == 0, np.nan, values)
        if scale.is_ratio:
            return np.log2(given)
        intensities = scale.log_base**given if scale.log_base else given
    if np.isinf(intensities).any():
        raise NoQuantitiesError(f"the values are too large to be logarithms; {_REMEDY}")
    return intensities


def _scales(measurement: Indexes, values: Floats, samples: Samples) -> list[Scale]:
    """The design's word, or else what all of a table's other columns show together."""
    scales = [INTENSITY] * len(samples.rows)
    unstated: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for number, (each, row) in enumerate(zip(samples.measurements, samples.rows, strict=True)):
        if each.source and row and row.scale:
            scales[number] = row.scale
        elif each.source and samples.numbers[number] >= 0:
            unstated[each.source, each.is_ratio or bool(row and row.denominator)].append(number)
    for (source, is_ratio), numbers in unstated.items():
        step = max(len(values) // _ENOUGH, 1) if len(numbers) == len(scales) else 1
        own = values[::step][np.isin(measurement[::step], numbers, kind="table")]
        titles = [samples.measurements[number].title or "" for number in numbers]
        scale = _evident_scale(own, source, titles, is_ratio)
        for number in numbers:
            scales[number] = scale
    return scales


def _evident_scale(
    values: Floats, name: str, titles: Sequence[str], is_ratio: bool = False
) -> Scale:
    values = values[(values != 0) & ~np.isnan(values)]
    is_small = len(values) > 0 and values.max() < _HIGHEST_LOG2
    if not is_ratio and all(re.fullmatch(r"(?i)log2\W?_?intensity.*", title) for title in titles):
        return LOG2_INTENSITY
    if is_small and (values < 0).any() and abs(np.median(values)) < 2:
        scale = LOG2_RATIO
    elif is_ratio or all("ratio" in title.lower() for title in titles):
        is_logged = all("log" in title.lower() for title in titles)
        scale = LOG2_RATIO if is_logged else Scale(True)
        if len(values) and np.median(values) > _HIGHEST_LOG2:
            raise NoQuantitiesError(f"the values of {name} are too large for ratios; {_REMEDY}")
    elif not is_small or (values == values.round()).all():
        return INTENSITY
    elif np.median(values) >= _LOWEST_MEDIAN_LOG2:
        scale = LOG2_INTENSITY
    else:
        raise NoQuantitiesError(
            f"the values of {name} may be ratios or logarithms of any base; {_REMEDY}"
        )
    words = "log2 " * bool(scale.log_base) + ("ratios" if scale.is_ratio else "intensities")
    log.warning("%s: its values are taken for %s; if they are not, %s", name, words, _REMEDY)
    return scale
