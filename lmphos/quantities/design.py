"""The design of a study, from our own table, SDRF, FragPipe's manifest or MSstats' annotation."""

import logging
import math
import re
from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.cells import parse_numbers
from lmphos.files.delimited import Header
from lmphos.files.sheet import Sheet, column_key
from lmphos.files.stored import TableSource
from lmphos.files.user_tables import names_in, open_table
from lmphos.quantities.channels import channel_key

log = logging.getLogger(__name__)

MAX_ROWS = 100_000
UNNAMED = "reference"  # the other side of ratios for which the design names none

_ROLES = {
    "run": ["run", "comment[data file]", "column", "file", "file name", "R.FileName", "raw file"],
    "raw_file": ["raw file", "spectrum file"],
    "condition": ["condition", "R.Condition", "group", "numerator"],
    "sample": ["sample", "source name", "sample name"],
    "channel": ["channel", "comment[label]", "label"],
    "block": ["block", "comment[block]", "pair", "batch", "plex"],
    "fraction": ["fraction", "comment[fraction identifier]"],
    "subject": ["BioReplicate"],
    "replicate": ["replicate", "R.Replicate", "biological replicate"],
    "reference": ["reference", "is_reference"],
    "value": ["value"],
    "denominator": ["denominator"],
    "heavy": ["heavy"],
    "light": ["light"],
    "sign": ["sign"],
}
_KEYS = {role: set(map(column_key, names)) for role, names in _ROLES.items()}
_WANTED = (
    "the columns `run` and `condition`; SDRF, FragPipe's manifest and MSstats' annotation do too"
)
_DATA_TYPE = re.compile(r"(?i)dda\+?|(?:gpf-)?dia(?:-quant|-lib)?")
_MAY_BE_NA = {"block", "fraction", "replicate", "value", "denominator", "sign"}
_EXCLUDED = {"exclude", "excluded", "empty"}
_REFERENCE = {"reference", "ref", "pool", "pooled", "bridge", "norm"}

Cells = dict[str, str | None]


@dataclass(frozen=True)
class Scale:
    """What a column of a table of sites holds."""

    is_ratio: bool
    log_base: float | None = None

    @classmethod
    def of(cls, words: str, place: str) -> "Scale":
        text = words.lower()
        is_ratio = bool(re.search(r"ratio|fold|fc\b|/", text))
        if not is_ratio and not re.search("intensit|abundance|area|quantit", text):
            raise InputError(
                f"{place}: the value {words!r} is none of intensity, log2 intensity, ratio and "
                "log2 ratio"
            )
        if re.search(r"\bln\b|natural", text):
            return cls(is_ratio, math.e)
        named = re.search(r"log\W?(2|10)?", text)
        return cls(is_ratio, float(named[1] or 2) if named else None)


@dataclass(frozen=True)
class DesignRow:
    number: int
    runs: tuple[str, ...]  # the names of one run
    channel: str | None
    sample: str | None
    condition: str
    denominator: str | None  # of a ratio
    block: str | None
    fraction: str | None
    scale: Scale | None
    is_reference: bool

    @property
    def is_excluded(self) -> bool:
        return self.condition.lower() in _EXCLUDED


@dataclass(frozen=True)
class Design:
    name: str
    rows: list[DesignRow]

    @property
    def titles(self) -> tuple[str, ...]:
        """Any of these may be a column of a wide table."""
        return tuple(dict.fromkeys(n for row in self.rows for n in row.runs or [row.sample or ""]))


def read_design(source: TableSource) -> Design:
    with open_table(source, _header_of, _WANTED) as sheet:
        cells = _cells(sheet)
    if not cells:
        raise InputError(f"{sheet.name} has no rows")
    _name_samples(cells, sheet.name)
    if (
        len(
            {
                bool(row.get("sign"))
                for row in cells
                if (row.get("condition") or "").lower() not in _EXCLUDED
            }
        )
        > 1
    ):
        raise InputError(f"{sheet.name}: some rows have no sign; write 1, -1 or 0 in each")
    spellings: dict[str, str] = {}
    rows = []
    for number, row in enumerate(cells, start=1):
        found = _row(row, number, f"{sheet.name}, row {number}")
        condition, denominator, block = (
            name and spellings.setdefault(name.casefold(), name)
            for name in (found.condition, found.denominator, found.block)
        )
        rows.append(replace(found, condition=condition or "", denominator=denominator, block=block))
    used = [row for row in rows if not row.is_excluded and not row.is_reference]
    if any(row.block for row in used) and (bare := [row for row in used if not row.block]):
        raise InputError(f"{sheet.name}, row {bare[0].number}: it has no block, and other rows do")
    if any(re.search(r"(?i)log(?!\W?(?:2|10))", row.get("value") or "") for row in cells):
        log.warning("%s does not give its logarithms' base, which is taken to be 2", sheet.name)
    return Design(sheet.name, rows)


def _header_of(line: Header) -> Header | None:
    if 2 < len(line.cells) < 6 and _DATA_TYPE.fullmatch([*line.cells, ""][3]):
        titles = ["run", "manifest experiment", "replicate", "data type", ""][: len(line.cells)]
        return Header(line.line - 1, line.delimiter, line.delimiter.join(titles))
    n_known = sum(bool(keys & line.keys) for keys in _KEYS.values())
    return line if n_known > 1 and line.keys & (_KEYS["run"] | _KEYS["sample"]) else None


def _cells(sheet: Sheet) -> list[Cells]:
    if not sheet.has(*_ROLES["run"], *_ROLES["sample"]):
        raise InputError(f"{sheet.name} lacks {_WANTED}")
    factors = _factors(sheet)
    rows: list[Cells] = []
    for batch in sheet.batches(_ROLES | {f"factor {title}": [title] for title in factors}):
        # A condition may be called `None`, where a block called `NA` is none.
        columns = {
            role: (batch.text(role) if role in _MAY_BE_NA else names_in(batch, role)).to_pylist()
            for role in batch.columns
        }
        rows += (
            dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)
        )
        if len(rows) > MAX_ROWS:
            raise InputError(f"{sheet.name} has over {MAX_ROWS:,} rows, and is hardly a design")
    rows = [row for row in rows if any(row.values())]
    for row in rows:
        if factors:
            row["condition"] = "_".join(filter(None, (row[f"factor {t}"] for t in factors))) or None
        if sheet.has("manifest experiment"):  # FragPipe's own name for the sample
            row["sample"] = "_".join(filter(None, (row["condition"], row["replicate"])))
    return rows


def _factors(sheet: Sheet) -> list[str]:
    """The columns that make up the condition, where there is none of that name."""
    if sheet.has(*_ROLES["condition"], *_ROLES["heavy"]):
        return []
    factors = sheet.matching("factorvalue.+|manifestexperiment")
    if not factors and sheet.has("column"):
        known = set().union(*_KEYS.values())
        factors = [title for title in sheet.header if column_key(title) not in {*known, ""}]
    if not factors:
        raise InputError(f"{sheet.name} has no column `condition`, or SDRF's `factor value[...]`")
    return factors


def _name_samples(rows: list[Cells], name: str) -> None:
    """Where the design numbers replicates in place of naming samples."""
    if "sample" in rows[0]:
        return
    if "subject" in rows[0]:
        special = _EXCLUDED | _REFERENCE
        used = [row for row in rows if (row["condition"] or "").lower() not in special]
        pairs = {(row["subject"], (row["condition"] or "").casefold()) for row in used}
        # As in MSstats, one BioReplicate in several conditions is one subject.
        is_paired = len({subject for subject, _ in pairs}) < len(pairs)
        if is_paired and "block" not in rows[0]:
            log.warning(
                "%s: a BioReplicate is in several conditions, and so counts as a pair", name
            )
            for row in used:
                row["block"] = row["subject"]
        for row in rows:
            is_named = not is_paired and (row["condition"] or "").lower() not in special
            parts = [row["subject"]] if is_named else [row["condition"], row["subject"]]
            row["sample"] = "_".join(dict.fromkeys(filter(None, parts))) if row["subject"] else None
    elif "replicate" in rows[0]:
        roles = ("condition", "block", "replicate")
        names = ["_".join(filter(None, map(row.get, roles))) for row in rows]
        counts = Counter(n for n, row in zip(names, rows, strict=True) if row["replicate"])
        if max(counts.values(), default=0) > 1:
            log.warning("%s: rows with the same condition and replicate are one sample", name)
            for row, sample in zip(rows, names, strict=True):
                row["sample"] = sample if row["replicate"] else None


def _row(cells: Cells, number: int, place: str) -> DesignRow:
    runs = tuple(dict.fromkeys(filter(None, map(cells.get, ("run", "raw_file")))))
    if not runs and not cells.get("sample"):
        raise InputError(f"{place}: it names no run")
    condition, denominator = _sides(cells, place)
    if condition is None:
        raise InputError(
            f"{place}: {runs[0] if runs else cells['sample']} has no condition; fill one in, or "
            "write `exclude` to leave it out"
        )
    scale = Scale.of(words, place) if (words := cells.get("value")) else None
    is_flagged = (cells.get("reference") or "").lower() in ("true", "yes", "y", "x", "+", "1")
    return DesignRow(
        number,
        runs,
        channel=channel_key(cells.get("channel")),
        sample=cells.get("sample"),
        condition=condition,
        denominator=denominator,
        block=cells.get("block"),
        fraction=cells.get("fraction"),
        scale=scale,
        is_reference=is_flagged or condition.lower() in _REFERENCE,
    )


def _sides(cells: Cells, place: str) -> tuple[str | None, str | None]:
    """The condition, and for a ratio that by which it is divided."""
    if cells.get("heavy") and cells.get("light"):
        return cells["heavy"], cells["light"]
    condition, denominator = cells.get("condition"), cells.get("denominator")
    # As in `log2 ratio, stimulated/unstimulated`
    named = re.search(
        r"/\s*(?!(?:light|medium|[lm])\b)(\w[\w-]*)\s*$", cells.get("value") or "", re.I
    )
    denominator = denominator or (named[1] if named else None)
    if not (sign := cells.get("sign")) or condition is None:
        return condition, denominator
    number = float(parse_numbers(pa.array([sign]))[0][0])
    other = denominator or UNNAMED
    sides = {1.0: (condition, other), -1.0: (other, condition), 0.0: (other, other)}
    if number not in sides:
        raise InputError(f"{place}: the sign is {sign!r}, not 1, -1 or 0")
    return sides[number]
