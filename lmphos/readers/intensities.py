"""The intensities in a table of matches: a row's own, its channels', and transferred ones."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, flags_of, nullable
from lmphos.columns.ragged import list_array
from lmphos.errors import InputError
from lmphos.files.cells import has_unclear_commas
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modified import Peptides
from lmphos.readers.draft import Draft
from lmphos.readers.peptide_columns import PeptideColumns
from lmphos.schemas.psms import FURTHER_INTENSITY, PEAK

# A reporter ion of TMT or iTRAQ, as a `column_key`
TAG = r"1(?:1[3-9]|2[16-9]|3[0-5])(?:[nc]?d?)"
# What tools call the channel of a run that has only one.
_NO_LABEL = pa.array(
    [None, "lfq", "label free sample", "label-free", "unlabeled sample", "no label"]
)


class Intensities:
    """Reads nothing unless the sheet's values are asked for."""

    def __init__(
        self,
        sheet: Sheet,
        draft: Draft,
        own: Sequence[str] = (),
        channels: Mapping[str, str] | None = None,
        kind: str = PEAK,
        are_samples: bool = False,
    ) -> None:
        """`own` names the row's one intensity, which gives way to `channels`: titles by name.

        `are_samples` says that those names are the samples' own, and hold across runs.
        """
        self._are_samples = are_samples
        self._draft, self._kind = draft, kind
        self._strict = bool(sheet.value_request and sheet.value_request.strict)
        self._channels = dict(channels or {})
        self.roles: dict[str, Sequence[str]] = {}
        roles = {f"channel {name}": [title] for name, title in self._channels.items()}
        with noting_faults(draft, self._strict):
            wanted = (roles or {"own intensity": list(own)}) if sheet.value_request else {}
            self.roles = {role: names for role, names in wanted.items() if sheet.has(*names)}

    def of(
        self, rows: Rows, channel: pa.Array | None = None, is_unfit: Flags | None = None
    ) -> dict[str, Any]:
        """For `Draft.add`. `channel` is that of each row, in a table with a row for each."""
        if not self.roles:
            return {}
        values = np.column_stack([self.values(rows, role) for role in self.roles])
        if is_unfit is not None:
            values[is_unfit] = np.nan
        if self._channels:
            owners, columns = np.divmod(np.arange(values.size), len(self._channels))
            names = pa.array(list(self._channels), pa.string()).take(columns)
            named = {"sample": names} if self._are_samples else {}
            further = further_intensities(
                owners, len(rows), values.ravel(), self._kind, names, **named
            )
            return {"further_intensities": further}
        values = values.ravel()
        if channel is None or channel.null_count == len(channel):
            return {"intensity": values}
        return by_channel(np.arange(len(rows)), len(rows), values, self._kind, channel)

    def values(self, rows: Rows, role: str) -> Floats:
        """A zero is missing."""
        values = read_values(rows, role, self._draft, self._strict)
        return np.where(values > 0, values, np.nan)

    def transfer(
        self,
        rows: Rows,
        is_transfer: Flags,
        parse: Callable[[Rows], Peptides],
        describe: Callable[[Rows], dict[str, Any]],
    ) -> Rows:
        """The other rows. `describe` gives a transfer's run, charge and intensities."""
        if self.roles and is_transfer.any():
            own = rows.keep(is_transfer)
            own = own.keep(flags_of(own.text("peptide").is_valid()))
            add_transfers(self._draft, own, parse(own), transferred=True, **describe(own))
        return self._draft.skip(rows, is_transfer, "match_between_runs")


@contextmanager
def noting_faults(draft: Draft, strict: bool) -> Iterator[None]:
    """Only `quantify` has to refuse a file for its values. Other steps note the fault and go on."""
    try:
        yield
    except InputError:
        if strict:
            raise
        draft.notes[0]["unreadable_intensities"] += 1


def read_values(
    rows: Rows, role: str, draft: Draft, strict: bool, may_be_negative: bool = False
) -> Floats:
    with noting_faults(draft, strict):
        if has_unclear_commas(cells := rows.columns[role]):
            has_comma = flags_of(pc.match_substring(cells, ","))
            rows.refuse(
                role, has_comma, "clear: the comma may mark thousands or decimals; use a point"
            )
        try:
            values = rows.numbers(role)
        except InputError:  # Spectronaut's word for a missing value
            text = pc.if_else(rows.is_one_of(role, "filtered"), None, rows.text(role))
            values = rows.replacing(role, text).numbers(role)
        if may_be_negative:
            rows.refuse(role, np.isposinf(values), "a number")
            return np.where(np.isneginf(values), np.nan, values)  # the logarithm of a zero
        rows.refuse(role, (values < 0) | np.isinf(values), "an intensity, which is 0 or more")
        return values
    return np.full(len(rows), np.nan)


def add_transfers(draft: Draft, rows: Rows, peptides: Peptides, **columns: Any) -> None:
    """Values that no row of matches stands for. Only those of phosphopeptides are kept."""
    if len(rows):
        found = PeptideColumns.of(peptides, set(draft.other_residues)).columns
        is_phospho = found["n_phosphates"].to_numpy() > 0
        draft.add_transfers(rows, is_phospho, peptidoform=found["peptidoform"], **columns)


def by_channel(
    owners: Indexes, size: int, values: Floats, kind: str, channel: pa.Array
) -> dict[str, Any]:
    """A value with no channel is its row's own intensity."""
    is_plain = flags_of(pc.is_in(pc.utf8_lower(channel), _NO_LABEL))
    own = np.full(size, np.nan)
    np.fmax.at(own, owners[is_plain], values[is_plain])
    if not (labelled := np.flatnonzero(~is_plain)).size:
        return {"intensity": own}
    further = further_intensities(
        owners[labelled], size, values[labelled], kind, channel.take(labelled)
    )
    return {"intensity": own, "further_intensities": further}


def further_intensities(
    owners: Indexes, size: int, values: Floats, kind: str, channel: pa.Array, **fields: pa.Array
) -> pa.Array:
    """A list for each of `size` rows."""
    fields |= {"intensity": nullable(values), "channel": channel}
    fields["kind"] = pa.repeat(kind, len(values))
    parts = [fields.get(part.name, pa.nulls(len(values), part.type)) for part in FURTHER_INTENSITY]
    entries = pa.StructArray.from_arrays(parts, fields=list(FURTHER_INTENSITY))
    return list_array(owners, entries, size)


def channel_titles(sheet: Sheet, *patterns: str) -> dict[str, str]:
    """For the first pattern that fits any `column_key`: the titles, by the pattern's group."""
    for pattern in patterns:
        found = ((re.fullmatch(pattern, column_key(title)), title) for title in sheet.header)
        if titles := {match[1].upper(): title for match, title in found if match}:
            return titles
    return {}
