"""The linear model that a design stands for, and each contrast's estimates under it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from lmphos.columns.arrays import Flags, Floats, Indexes
from lmphos.errors import InputError
from lmphos.quantities.design import UNNAMED, Design
from lmphos.quantities.linear_model import fit
from lmphos.quantities.moderation import moderated_variances
from lmphos.quantities.samples import Sample, some_of

log = logging.getLogger(__name__)

Contrast = tuple[str, str]  # treated, control
_NAMES_OF_ZERO = ("0", "zero", "control", UNNAMED)


def as_contrasts(given: Any) -> list[Contrast]:
    """One pair of conditions, or a list of pairs."""
    items = [given] if isinstance(given, str) else list(given or ())
    pairs: list[Any] = items if all(isinstance(item, list | tuple) for item in items) else [items]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"a contrast is two conditions, treated and control; not {pair!r}")
    return list(dict.fromkeys((str(a).strip(), str(b).strip()) for a, b in pairs))


def check_conditions(design: Design, contrasts: Sequence[Contrast]) -> None:
    """Before any results are read, so before it is known whether they are ratios."""
    sides = [
        side
        for row in design.rows
        if not row.is_excluded
        for side in (row.condition, row.denominator)
    ]
    named = list(dict.fromkeys(filter(None, sides)))
    possible = [
        *named,
        *(part.strip() for name in named for part in name.split("/")),
        *_NAMES_OF_ZERO,
    ]
    for name in (name for contrast in contrasts for name in contrast):
        if name.casefold() not in map(str.casefold, possible):
            _find(name, named)


@dataclass(frozen=True)
class Estimates:
    """Of one contrast, for each site. NaN is for what cannot be estimated."""

    name: str
    effects: Floats
    standard_errors: Floats
    degrees_of_freedom: Floats
    n_treated: Indexes
    n_control: Indexes


@dataclass(frozen=True)
class Model:
    rows: Indexes  # the samples that take part
    design: Floats  # a column for each condition, and then for any second kind of block
    blocks: Indexes | None
    contrasts: Floats
    names: list[str]

    @classmethod
    def of(
        cls, samples: Sequence[Sample], contrasts: Sequence[Contrast], are_ratios: bool
    ) -> "Model":
        sides = [_sides(sample, are_ratios) for sample in samples]
        # A ratio of a condition to itself says nothing of any change.
        rows = [n for n, (above, below) in enumerate(sides) if above != below]
        conditions = list(dict.fromkeys(name for pair in sides for name in pair if name))
        design = np.array(
            [[(c == sides[n][0]) - (c == sides[n][1]) for c in conditions] for n in rows]
        )
        design = design.reshape(len(rows), len(conditions)).astype(np.float64)
        own = [samples[n] for n in rows]
        _check_references(own)
        if are_ratios and any(sample.block for sample in own):
            log.warning("The blocks are not used: each ratio is a pair of its own")
        factors = {} if are_ratios else _factors(own)
        by_size = sorted(factors.values(), key=lambda levels: -levels.max())
        design = np.hstack([design, *(np.eye(levels.max() + 1)[levels] for levels in by_size[1:])])

        weights, names = np.zeros((len(contrasts), design.shape[1])), []
        for row, contrast in zip(weights, contrasts, strict=True):
            treated, control = (_find(name, conditions) for name in contrast)
            if treated == control:
                raise InputError(f"the contrast compares {conditions[treated]} with itself")
            row[[treated, control]] = 1, -1
            names.append(f"{conditions[treated]} vs {conditions[control]}")
        firsts = [names.index(name) for name in dict.fromkeys(names)]
        blocks = by_size[0] if by_size else None
        model = cls(
            np.array(rows, np.int64), design, blocks, weights[firsts], list(dict.fromkeys(names))
        )
        model._check_estimable(own, list(factors))
        if "block" in factors:
            is_alone = np.bincount(factors["block"])[factors["block"]] == 1
            if alone := [s.name for s, flag in zip(own, is_alone, strict=True) if flag and s.block]:
                log.warning("Alone in their blocks, and so of no use to a test: %s", some_of(alone))
        return model

    def _check_estimable(self, samples: Sequence[Sample], factors: list[str]) -> None:
        found = fit(np.zeros((len(self.rows), 1)), self.design, self.blocks, self.contrasts)
        for number in np.flatnonzero(np.isnan(found.effects[:, 0])).tolist():
            if not factors:
                raise InputError(f"{self.names[number]}: no chain of ratios links the two")
            places = []
            for side in self._in_conditions(number):
                own = list(compress(samples, side))
                where = some_of(f"{name} {getattr(s, name)}" for name in factors for s in own)
                places.append(f"{own[0].condition} is in {where}")
            remedy = (
                "name a reference channel" if "plex" in factors else "correct the column `block`"
            )
            raise InputError(
                f"{self.names[number]}: the condition is confounded with the block, since no "
                f"{' or '.join(factors)} links the two ({', and '.join(places)}); {remedy}"
            )

    def estimate(self, values: Floats) -> list[Estimates]:
        """`values` has a row for each sample, in log2."""
        values = values if len(self.rows) == len(values) else values[self.rows]
        found = fit(values, self.design, self.blocks, self.contrasts)
        variances, freedom = moderated_variances(found.residual_squares, found.degrees_of_freedom)
        is_given, estimates = ~np.isnan(values), []
        for number, name in enumerate(self.names):
            sides = self._samples_of_sides(number)
            errors = np.sqrt(found.unscaled_variances[number] * variances)
            if all(side.sum() < 2 for side in sides):
                errors[:] = np.nan  # other conditions' replicates say nothing of these two
            counts = (np.count_nonzero(is_given[side], axis=0) for side in sides)
            own_freedom = np.where(np.isnan(errors), np.nan, freedom)
            estimates.append(Estimates(name, found.effects[number], errors, own_freedom, *counts))
        return estimates

    def _in_conditions(self, number: int) -> list[Flags]:
        """The samples that have the contrast's treated condition, and those with its control."""
        return [self.design[:, (self.contrasts[number] == sign).argmax()] != 0 for sign in (1, -1)]

    def _samples_of_sides(self, number: int) -> list[Flags]:
        """Other conditions' ratios to the same denominator are no values of this contrast."""
        sides = self._in_conditions(number)
        both = sides[0] & sides[1]
        return [both, both] if any((side == both).all() for side in sides) else sides


def _sides(sample: Sample, are_ratios: bool) -> tuple[str | None, str | None]:
    if not are_ratios:
        if sample.denominator:
            raise InputError(f"the design makes a ratio of {sample.name}, which holds intensities")
        return sample.condition, None
    if not sample.denominator and (sample.condition or "").count("/") == 1:
        above, below = (sample.condition or "").split("/")
        return above.strip(), below.strip()
    return sample.condition, sample.denominator or UNNAMED


def _check_references(samples: Sequence[Sample]) -> None:
    ordinary = {sample.condition for sample in samples if not sample.is_reference}
    for sample in samples:
        if sample.is_reference and sample.condition in ordinary:
            raise InputError(
                f"{sample.name} bridges the plexes, and its repeats are no replicates of "
                f"{sample.condition}; give it a condition of its own, such as `reference`"
            )


def _factors(samples: Sequence[Sample]) -> dict[str, Indexes]:
    """The plexes and the design's blocks, where there are several, as a number for each sample."""
    factors = {}
    for name in ("plex", "block"):
        levels = [getattr(sample, name) for sample in samples]
        if len(set(levels)) > 1:
            numbers = {level: n for n, level in enumerate(dict.fromkeys(levels))}
            factors[name] = np.array([numbers[level] for level in levels])
    return factors


def _find(name: str, conditions: list[str]) -> int:
    folded = [condition.casefold() for condition in conditions]
    if name.casefold() in folded:
        return folded.index(name.casefold())
    if name.casefold() in _NAMES_OF_ZERO and UNNAMED in conditions:
        return conditions.index(UNNAMED)
    raise InputError(f"no sample has the condition {name!r}; there are {some_of(conditions, 30)}")
