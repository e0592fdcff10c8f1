"""XML of any size, an element at a time, and the matches gathered from it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from lxml import etree

from lmphos.columns.arrays import Floats, encode
from lmphos.errors import InputError
from lmphos.files.cells import as_text, parse_numbers
from lmphos.files.opening import open_input
from lmphos.files.sheet import Rows
from lmphos.peptides.modified import Peptides, SiteValues
from lmphos.peptides.notation import parse_peptides
from lmphos.readers.scores import MAX_SCORES

Element = Any
# Each is many Python objects, which the garbage collector goes through again and again.
MATCHES_AT_ONCE = 8192


def elements(path: Path, name: str, *tags: str) -> Iterator[tuple[str, Element]]:
    """Each is freed once the next is asked for. No entity is expanded, and nothing is fetched."""
    with open_input(path, name, "rb") as file:
        found = etree.iterparse(
            file,
            tag=[f"{{*}}{tag}" for tag in tags],
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
            remove_blank_text=True,
        )
        try:
            for number, (_, element) in enumerate(found):
                # An entity that is left as it is would cut a sequence short.
                if not number and _has_dtd(element):
                    raise InputError(f"{name} has a DTD, and lmphos resolves no XML entities")
                yield local_name(element.tag), element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise InputError(f"{name} is cut off or is not well-formed XML: {error.msg}") from error


def _has_dtd(element: Element) -> bool:
    document = element.getroottree().docinfo
    declarations = document.internalDTD
    return bool(document.system_url or (declarations is not None and declarations.entities()))


@lru_cache(maxsize=1024)
def local_name(tag: object) -> str:
    """Comparing these is far quicker than a search by `{*}name` in each small element."""
    return str(tag).rpartition("}")[2]


@dataclass
class Matches:
    """A batch of hits as text, in the order of the file."""

    name: str
    first_row: int = 1
    records: list[dict[str, Any]] = field(default_factory=list)
    scored_peptides: list[tuple[int, str]] = field(default_factory=list)  # each with its row
    # The rest is by the number of the record.
    modifications: list[tuple[int, str | None, str]] = field(default_factory=list)
    site_values: list[tuple[int, str | None, str | None, str]] = field(default_factory=list)
    named: defaultdict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))

    def following(self) -> "Matches":
        return Matches(self.name, self.first_row + len(self.records))

    def rows(self) -> Rows:
        table = pa.Table.from_pylist(self.records)
        columns = {role: table[role].combine_chunks() for role in table.column_names}
        return Rows(self.name, np.arange(len(table)) + self.first_row, columns, {})

    def peptides(self, rows: Rows) -> Peptides:
        sequences = rows.text("peptide")
        rows.refuse("peptide", sequences.is_null().to_numpy(zero_copy_only=False), "a sequence")
        owners, positions, (names,) = self._placed(rows, self.modifications, 3)
        return parse_peptides(sequences, rows.fail).modified(owners, positions, *encode(names))

    def values_at_sites(self, rows: Rows) -> tuple[SiteValues, pa.Array]:
        """With the name of each value."""
        owners, positions, (values, terms) = self._placed(rows, self.site_values, 4)
        return SiteValues(owners, positions, parse_numbers(values)[0]), terms

    def cells(self) -> dict[str, pa.Array]:
        numbers = range(len(self.records))
        commonest = sorted(self.named.items(), key=lambda item: -len(item[1]))[:MAX_SCORES]
        return {
            name: as_text(pa.array(list(map(values.get, numbers)), pa.string()))
            for name, values in commonest
        }

    @staticmethod
    def _placed(rows: Rows, entries: list[Any], width: int) -> tuple[Any, Any, list[pa.Array]]:
        numbers, places, *texts = (list(map(itemgetter(n), entries)) for n in range(width))
        owners = np.array(numbers, np.int64)
        placed = Rows(
            rows.name, rows.row_numbers[owners], {"position": pa.array(places, pa.string())}, {}
        )
        positions = placed.integers("position").fill_null(-1).to_numpy().astype(np.int64)
        return owners, positions, [pa.array(text, pa.string()) for text in texts]


def numeric(cells: dict[str, pa.Array]) -> dict[str, Floats]:
    parsed = {name: parse_numbers(text) for name, text in cells.items()}
    return {name: values for name, (values, _) in parsed.items() if not np.isnan(values).all()}
