"""The samples of a study: which runs and channels make each, and which were mixed in one plex."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmphos.columns.arrays import Flags, Indexes
from lmphos.errors import InputError, NoQuantitiesError
from lmphos.quantities.design import Design, DesignRow
from lmphos.quantities.design_lookup import rows_for
from lmphos.quantities.features import Measurement

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    name: str
    condition: str | None = None
    denominator: str | None = None
    block: str | None = None
    plex: str | None = None
    is_reference: bool = False  # it bridges the plexes


@dataclass(frozen=True)
class Samples:
    each: list[Sample]
    # For each measurement
    measurements: list[Measurement]
    rows: list[DesignRow | None]
    numbers: Indexes  # into `each`, or -1 for one that is left out
    repeats: Indexes  # from 0, among the sample's runs of one fraction

    @classmethod
    def of(
        cls, measurements: Sequence[Measurement], has_values: Flags, design: Design | None
    ) -> "Samples":
        """A measurement with no values, such as an empty channel, needs no row."""
        rows: list[DesignRow | None] = [None] * len(measurements)
        if design:
            rows = rows_for(measurements, design)
            _check_rows(measurements, has_values, rows, design)
        # A channel with no values in one fraction still shows which plex that belongs to.
        named = [n for n, row in enumerate(rows) if (row and not row.is_excluded) or not design]
        named.sort(
            key=lambda n: (
                row.number if (row := rows[n]) else 0,
                natural_order(measurements[n].run),
            )
        )
        own_rows, own = [rows[n] for n in named], [measurements[n] for n in named]
        found = _with_plexes(own, own_rows, _names(own, own_rows), design)
        used = {n: sample for n, sample in zip(named, found, strict=True) if has_values[n]}

        distinct = {sample: n for n, sample in enumerate(dict.fromkeys(used.values()))}
        numbers, repeats = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
        seen: Counter[tuple[Sample, str]] = Counter()
        for n, sample in used.items():
            numbers[n] = distinct[sample]
            if (row := rows[n]) and row.fraction:
                repeats[n] = seen[sample, row.fraction]
                seen[sample, row.fraction] += 1
        return cls(list(distinct), list(measurements), rows, numbers, repeats)

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.each]

    def named_in(self, design: Design) -> Design:
        """The design with each row's sample as settled, and the engine's name for its run."""
        rows = {row.number: row for row in design.rows if row.is_excluded}
        for each, row, number in zip(self.measurements, self.rows, self.numbers, strict=True):
            if row:
                runs = (*row.runs, *filter(None, [each.sample]))
                own = self.each[number] if number >= 0 else Sample(row.sample or each.sample or "")
                rows[row.number] = replace(
                    row,
                    runs=runs,
                    sample=own.name,
                    scale=None,
                    fraction=None,
                    is_reference=own.is_reference,
                )
        return replace(design, rows=list(rows.values()))


def some_of(names: Iterable[object], most: int = 8) -> str:
    texts = list(dict.fromkeys(map(str, names)))
    return "; ".join(texts[:most]) + f"; and {len(texts) - most:,} more" * (len(texts) > most)


def natural_order(name: str) -> list[tuple[int, str]]:
    """`run2` comes before `run10`."""
    return [
        (len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)
    ]


def _check_rows(
    measurements: Sequence[Measurement],
    has_values: Flags,
    rows: list[DesignRow | None],
    design: Design,
) -> None:
    found = zip(measurements, has_values, rows, strict=True)
    if lacking := [each for each, has_any, row in found if has_any and row is None]:
        raise InputError(
            f"{design.name} has no row for {some_of(lacking)}. Add one, with the condition "
            "`exclude` if it is to be left out"
        )
    fitting = [row for row, has_any in zip(rows, has_values, strict=True) if row and has_any]
    numbers, samples = {row.number for row in fitting}, {row.sample for row in fitting} - {None}
    ratios = {row.runs for row in fitting if row.denominator}
    spare = [
        " ".join(filter(None, [(*row.runs, row.sample)[0], row.channel]))
        for row in design.rows
        if not (
            row.is_excluded or row.number in numbers or row.sample in samples or row.runs in ratios
        )
    ]
    if spare and all(each.is_from_design and not each.known_as for each in measurements):
        # Otherwise a mistyped title would leave its column out.
        empty = {row.runs[0] for row in rows if row and row.runs}
        if absent := [name for name in spare if name not in empty]:
            raise InputError(f"{design.name} names columns that the table lacks: {some_of(absent)}")
    if spare:
        log.warning("%s: there are no values for %s", design.name, some_of(spare))


def _names(measurements: list[Measurement], rows: list[DesignRow | None]) -> list[str]:
    """The design's, or else the engine's unless the design parts its runs, or else the run's."""
    known = [
        each.known_as or (each.sample and _with_channel(each.sample, each)) for each in measurements
    ]
    meanings = defaultdict(set)
    for name, row in zip(known, rows, strict=True):
        meanings[name].add(row and (row.condition, row.block))
    is_parted = any(len(found) > 1 for name, found in meanings.items() if name)
    fractions = {row.fraction for row in rows if row and not row.sample}
    names = []
    for each, row, name in zip(measurements, rows, known, strict=True):
        own = (row and row.sample) or (None if is_parted else name)
        if (
            len(fractions) > 1
            and not (row and row.sample)
            and own in (None, _with_channel(each.run, each))
        ):
            raise InputError(f"the design has fractions, and no `sample` for {each}; add one")
        names.append(own or _with_channel(each.run, each))
    return names


def _with_channel(name: str, measurement: Measurement) -> str:
    return f"{name}_{measurement.channel}" if measurement.channel else name


def _with_plexes(
    measurements: list[Measurement],
    rows: list[DesignRow | None],
    names: list[str],
    design: Design | None,
) -> list[Sample]:
    """Runs with the same samples in their channels are one plex."""
    mixed: dict[str, set[str]] = defaultdict(set)
    for each, name in zip(measurements, names, strict=True):
        if each.channel:
            mixed[each.run].add(name)
    plexes: dict[frozenset[str], str] = {}
    for each in measurements:
        if each.channel and (members := frozenset(mixed[each.run])) not in plexes:
            is_free = each.sample and each.sample not in plexes.values()
            plexes[members] = each.sample if is_free and each.sample else each.run
    n_plexes = Counter(name for members in plexes for name in members)

    fault, name_of_design = (
        (InputError, design.name) if design else (NoQuantitiesError, "the results")
    )
    samples: list[Sample] = []
    first: dict[str, tuple[Sample, Measurement]] = {}
    for each, row, name in zip(measurements, rows, names, strict=True):
        plex = plexes[frozenset(mixed[each.run])] if each.channel else None
        is_shared = bool(plex) and n_plexes[name] > 1
        is_reference = bool(row and row.is_reference) or n_plexes[name] == len(plexes)
        if is_shared and not is_reference:
            raise fault(
                f"{name_of_design}: the sample {name} is in {n_plexes[name]} of the {len(plexes)} "
                "plexes, and its repeats are no replicates; keep it in one, or give it the "
                "condition `reference`"
            )
        own_name = f"{name} ({plex})" if is_shared else name
        sample = Sample(
            own_name, plex=plex, is_reference=is_reference and bool(plex) and len(plexes) > 1
        )
        if row:
            sample = replace(
                sample, condition=row.condition, denominator=row.denominator, block=row.block
            )
        earlier, other = first.setdefault(own_name, (sample, each))
        if earlier != sample:
            raise fault(
                f"{name_of_design}: {other} and {each} are both the sample {name}, "
                "and differ in condition, block or labelling"
            )
        samples.append(sample)
    return samples
