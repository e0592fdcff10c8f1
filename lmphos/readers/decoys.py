"""Which rows are decoys or contaminants: by the file, the usual marks, the FASTA and the user."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, encode, flags_of, with_columns
from lmphos.columns.ragged import any_item, owners_in
from lmphos.errors import InputError
from lmphos.proteins.marks import (
    CONTAMINANT_NAME,
    DECOY_NAME,
    has_mark,
    has_prefix,
    prefixes_before,
)
from lmphos.proteins.proteome import Proteome

# A tool with decoys of its own takes those of the FASTA for targets, and accepts a few.
_STRAY_SHARE = 0.05
_FEWEST_UNKNOWN_DECOYS = 20


@dataclass(frozen=True)
class DecoyNames:
    """What tells a decoy protein, besides the usual marks."""

    prefix: str | None = None
    proteome: Proteome | None = None

    def by_prefix(self, names: pa.Array) -> Flags:
        return has_prefix(names, [self.prefix] if self.prefix else [])

    def by_fasta(self, names: pa.Array) -> Flags:
        if self.proteome is None:
            return np.zeros(len(names), bool)
        is_listed = flags_of(pc.is_in(names, self._in_fasta))
        return is_listed | has_prefix(names, self.proteome.found_prefixes)

    @cached_property
    def _in_fasta(self) -> pa.Array:
        assert self.proteome is not None
        return self.proteome.names.filter(self.proteome.is_decoy)


class Decoys:
    """A row is a decoy or a contaminant by the tool's flag, or if all that it names are."""

    def __init__(self, table: pa.Table, known: DecoyNames) -> None:
        self._table, self._known = table, known
        self._owners = owners_in(table["proteins"])
        self._codes, self._names = encode(pc.list_flatten(table["proteins"]))
        self._is_marked = has_mark(self._names, DECOY_NAME) | known.by_fasta(self._names)
        self._is_prefixed = known.by_prefix(self._names)
        self._is_target = ~(self._is_marked | self._is_prefixed)
        self._is_declared = flags_of(table["is_decoy"])
        self._by_name = self._names_only(~self._is_target)
        self.flags = self._is_declared | self._by_name

    @property
    def uses_prefix(self) -> bool:
        return bool(self._is_prefixed.any())

    def flagged(self) -> pa.Table:
        is_clean = self._is_target & ~has_mark(self._names, CONTAMINANT_NAME)
        is_contaminant = self._names_only(~is_clean) & ~self._by_name
        is_contaminant |= flags_of(self._table["is_contaminant"])
        return with_columns(self._table, is_decoy=self.flags, is_contaminant=is_contaminant)

    def _names_only(self, is_chosen: Flags) -> Flags:
        """For each row: it names a protein, and every one that it names is chosen."""
        if not is_chosen.any():
            return np.zeros(len(self._table), bool)
        size, chosen = len(self._table), is_chosen[self._codes]
        return any_item(self._owners, chosen, size) & ~any_item(self._owners, ~chosen, size)

    def _example(self, rows: Flags) -> str:
        return repr(self._table["proteins"][int(rows.argmax())].as_py()[0][:60])

    def check(self, name: str, competes: bool) -> None:
        """Refuses where the sources disagree. With `competes`, the FDR rests on these decoys."""
        prefix, n_rows = self._known.prefix, len(self._table)
        is_denied = (
            self._by_name & self._table["is_decoy"].is_valid().to_numpy() & ~self._is_declared
        )
        if prefix and not self._is_declared.any():
            is_denied &= ~self._names_only(self._is_prefixed)  # the tool was never told of them
        if is_denied.sum() > (0 if competes else _STRAY_SHARE * n_rows):
            raise InputError(
                f"{name} calls {is_denied.sum():,} rows targets whose proteins are all decoys, "
                f"such as {self._example(is_denied)}, so the two conflict; mend that column or "
                "--decoy-prefix, or name these decoys with --decoy-prefix if it flags none"
            )
        if not self.uses_prefix:
            if competes and self.flags.any():
                self._check_for_unknown_decoys(name)
            return
        is_new = self._names_only(self._is_prefixed & ~self._is_marked) & ~self._is_declared
        is_other = self.flags & ~any_item(self._owners, self._is_prefixed[self._codes], n_rows)
        if is_new.any() and self.flags.all():
            raise InputError(f"--decoy-prefix {prefix} leaves {name} no target: it fits them too")
        if is_new.any() and is_other.any() and competes:
            raise InputError(
                f"--decoy-prefix {prefix} conflicts with the decoys of {name}: it fits "
                f"{self._example(is_new)}, but {is_other.sum():,} decoys lack it"
            )

    def _check_for_unknown_decoys(self, name: str) -> None:
        """A few decoys that are recognized must not hide many that are not."""
        if prefix := self.likely_prefix(_FEWEST_UNKNOWN_DECOYS):
            n_rows = (self._names_only(has_prefix(self._names, [prefix])) & ~self.flags).sum()
            if n_rows > self.flags.sum():
                raise InputError(
                    f"{name} has {self.flags.sum():,} decoys, and {n_rows:,} more rows whose "
                    f"proteins are other proteins' names after {prefix!r}, as decoys' are; the "
                    "two conflict, so give all decoys one prefix, and name it with --decoy-prefix"
                )

    def likely_prefix(self, fewest: int = 2) -> str | None:
        """One that stands before the names of many other proteins."""
        is_open = self._is_target & ~has_mark(self._names, CONTAMINANT_NAME)
        names = self._names.filter(is_open).drop_null().to_pylist()
        known = set(names)
        counts = Counter(prefix for name in names for prefix in prefixes_before(name, known))
        return next((prefix for prefix, n in counts.most_common(1) if n >= fewest), None)
