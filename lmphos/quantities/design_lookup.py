"""Which rows of a design are about which run and channel of the results."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from lmphos.errors import InputError
from lmphos.files.sheet import column_key
from lmphos.quantities.channels import HEAVY, LIGHT, matched_channels
from lmphos.quantities.design import Design, DesignRow
from lmphos.quantities.features import Measurement
from lmphos.readers.runs import WrittenRun


def _path_key(name: str) -> str:
    run = WrittenRun.of(name)
    return f"/{run.folder}/{run.name}".replace("//", "/").casefold()


class DesignIndex:
    """Names match with or without folder and extension and, failing that, as R rewrites them."""

    def __init__(
        self, rows: Sequence[DesignRow], names_of: Callable[[DesignRow], Sequence[str]]
    ) -> None:
        self._named: dict[str, list[tuple[str, DesignRow]]] = defaultdict(list)
        for row in rows:
            for name in names_of(row):
                self._named[column_key(WrittenRun.of(name).name)].append((_path_key(name), row))

    def find(self, name: str | None) -> list[DesignRow]:
        if not name:
            return []
        path, named = _path_key(name), self._named.get(column_key(WrittenRun.of(name).name), [])
        file = path[path.rindex("/") :]
        tests: list[Callable[[str], bool]] = [
            lambda other: other == path,
            lambda other: other.endswith(path) or path.endswith(other),
            lambda other: other.endswith(file),
            lambda other: _differ_by_dots(other[other.rindex("/") :], file),
        ]
        for test in tests:
            if found := [row for other, row in named if test(other)]:
                return list(dict.fromkeys(found))
        return []


def _differ_by_dots(first: str, second: str) -> bool:
    """R turns punctuation into dots. `EGF+` is still not `EGF-`."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a == b or "." in (a, b) for a, b in pairs)


def rows_for(measurements: Sequence[Measurement], design: Design) -> list[DesignRow | None]:
    by_run = DesignIndex(design.rows, lambda row: row.runs)
    by_sample = DesignIndex(design.rows, lambda row: [row.sample] if row.sample else [])
    runs: dict[tuple[str, str | None, str | None], list[Measurement]] = defaultdict(list)
    for each in measurements:
        runs[each.run, each.sample, each.source].append(each)
    found: dict[Measurement, DesignRow | None] = {}
    claimed: dict[int, str] = {}
    for (run, sample, _), own in runs.items():
        rows = by_run.find(run)
        for row in rows:
            if _path_key(claimed.setdefault(row.number, run)) != _path_key(run):
                raise InputError(
                    f"{design.name}, row {row.number}: it fits both {claimed[row.number]} and "
                    f"{run}; give each a row with its folder"
                )
        rows = rows or by_run.find(sample) or by_sample.find(sample) or by_sample.find(run)
        channels = _channels(own, rows)
        for each in own:
            as_quantified = by_sample.find(each.known_as)
            fitting = (
                (as_quantified if each.is_inferred else [])
                or channels.get(each.channel, [])
                or by_run.find(each.title)
                # FragPipe names a channel after its sample.
                or by_sample.find(each.channel if each.channel not in (LIGHT, HEAVY) else None)
                or as_quantified
                or by_run.find(each.known_as)
            )
            if rows and not fitting and not any(row.channel for row in rows):
                raise InputError(
                    f"{design.name} names no channel for {run}, which has "
                    f"{', '.join(str(other.channel) for other in own)}; add a column `channel`"
                )
            found[each] = _as_one(fitting, each, design.name)
    return [found[each] for each in measurements]


def _channels(own: list[Measurement], rows: list[DesignRow]) -> dict[str | None, list[DesignRow]]:
    named: dict[str, list[DesignRow]] = defaultdict(list)
    for row in rows:
        if row.channel:
            named[row.channel].append(row)
    # The order of channels with other names tells their tags only where it is the engine's own.
    keys = [
        each.channel
        for each in own
        if each.channel and (not each.is_inferred or re.fullmatch(r"\d+[NC]?|[LMH]", each.channel))
    ]
    matched = matched_channels(keys, list(named)) if keys and named else {}
    return {None: rows, **{key: named[name] for key, name in matched.items()}}


def _as_one(rows: list[DesignRow], measurement: Measurement, name: str) -> DesignRow | None:
    labelled = {row.channel: row for row in rows}
    if measurement.source and len(rows) == 2 and labelled.keys() == {HEAVY, LIGHT}:
        # The two sides of a column of ratios
        return replace(labelled[HEAVY], sample=None, denominator=labelled[LIGHT].condition)
    for row in rows[1:]:
        first = rows[0]
        if (row.sample, row.condition, row.block) != (first.sample, first.condition, first.block):
            hint = "; the results have no channels" * (row.channel != first.channel)
            raise InputError(
                f"{name}: rows {first.number} and {row.number} both fit {measurement}, and they "
                f"differ{hint}"
            )
    return rows[0] if rows else None
