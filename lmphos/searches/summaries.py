"""What became of each input file's rows, as records and as the JSON that outputs carry."""

from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from lmphos.errors import InputError

ALWAYS_LISTED = ("accepted", "decoy", "contaminant", "above_fdr", "unmapped")
_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Reading:
    """How a search was read. Its files share one FDR."""

    name: str
    engine: str | None = None
    score: str | None = None
    applies_fdr: bool = False
    decoy_prefix: str | None = None  # as the user named it


@dataclass(frozen=True)
class Rescoring:
    applied: bool
    reason: str  # why not
    phospho_before: int
    phospho_after: int
    unfair_features: list[str] = field(default_factory=list)
    rule_before: str | None = None  # where the q-values were replaced


@dataclass(frozen=True)
class Moves:
    """The phosphates that broken ties moved. Each mapping is by residue."""

    moved_psms: int
    moved_from: dict[str, int]
    moved_to: dict[str, int]
    residue_factors: dict[str, float]  # of the file's search


@dataclass(frozen=True)
class FileSummary:
    """`rows_read` is the sum of `outcomes`."""

    source: str  # as in the tables' `source` column; unique among the files of one call
    sha256: str
    format: str
    rule: str  # by which rows were accepted, in words
    rows_read: int
    outcomes: dict[str, int]  # accepted, decoy, contaminant, above_fdr, unmapped, other reasons
    notes: dict[str, int] = field(default_factory=dict)  # counts that are no part of the sum
    is_site_table: bool = False
    is_dia: bool = False
    is_filtered: bool = False  # the tool wrote only what it had accepted
    shows_coverage: bool = True  # unphosphorylated peptides are listed too
    reading: Reading | None = None  # tables of schema 1 do not record it
    rescoring: Rescoring | None = None
    localization: Moves | None = None

    @property
    def search(self) -> str:
        return self.reading.name if self.reading else self.source

    def to_json(self) -> dict[str, Any]:
        record = asdict(self)
        steps = {key: record.pop(name) for name, (key, _) in _DETAILS.items()}
        if self.rescoring and self.rescoring.rule_before is None:
            del steps["rescoring"]["rule_before"]
        return record | {"details": {key: step for key, step in steps.items() if step}}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "FileSummary":
        details = record.get("details", {})
        steps: dict[str, Any] = {
            name: _of_known_keys(kind, details[key])
            for name, (key, kind) in _DETAILS.items()
            if key in details
        }
        return _of_known_keys(cls, record | steps)


# Each of these fields has this key under `details` in the JSON.
_DETAILS: dict[str, tuple[str, type]] = {
    "reading": ("search", Reading),
    "rescoring": ("rescoring", Rescoring),
    "localization": ("localization", Moves),
}


@dataclass(frozen=True)
class Summary:
    fdr: float
    files: list[FileSummary]

    @property
    def searches(self) -> dict[str, list[FileSummary]]:
        searches: dict[str, list[FileSummary]] = {}
        for file in self.files:
            searches.setdefault(file.search, []).append(file)
        return searches

    @property
    def rows_read(self) -> int:
        return sum(file.rows_read for file in self.files)

    @property
    def outcomes(self) -> Counter[str]:
        return _total([dict.fromkeys(ALWAYS_LISTED, 0), *(file.outcomes for file in self.files)])

    @property
    def notes(self) -> Counter[str]:
        return _total([file.notes for file in self.files])

    def to_json(self) -> dict[str, Any]:
        searches = [
            asdict(reading)
            | {"format": files[0].format, "rule": files[0].rule, "files": [f.source for f in files]}
            for files in self.searches.values()
            if (reading := files[0].reading)
        ]
        return {
            "fdr": self.fdr,
            "rows_read": self.rows_read,
            "outcomes": dict(self.outcomes),
            "notes": dict(self.notes),
            **({"searches": searches} if searches else {}),
            "files": [file.to_json() for file in self.files],
        }

    @classmethod
    def from_json(cls, record: dict[str, Any] | None) -> "Summary | None":
        if not record:
            return None
        try:
            return cls(record["fdr"], list(map(FileSummary.from_json, record["files"])))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"the summary in a table's metadata is damaged: {error}") from error


def _total(parts: list[dict[str, int]]) -> Counter[str]:
    """With its zeros, which adding Counters would drop."""
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
    return total


def _of_known_keys(kind: type[_Record], record: dict[str, Any]) -> _Record:
    names = {part.name for part in fields(kind)}  # type: ignore[arg-type]
    return kind(**{key: value for key, value in record.items() if key in names})
