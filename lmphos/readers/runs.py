"""Which of the runs that the files name are one and the same LC-MS run.

Names and folders decide, unless the spectra show otherwise: in one run a scan has one time and
one mass, and mostly one peptide, whichever file lists it. docs/acceptance.md has the rules.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of, numbers_of
from lmphos.columns.frames import group

RAW_SUFFIX = re.compile(
    r"(?i)(_(un)?calibrated)?\.(raw|d|wiff2?|mzml|mzxml|mgf|ms2|dia|htrms|pkl|apl)(\.(gz|zip|dia))?$"
)
# Crux and mzTab may only number a file's runs. Readers write `:0`, and tables `file:0`.
_NUMBERED = re.compile(r".*(:(?:\d+|ms_run\[\d+\]))")
# `... scan=123`, `run.00123.00123.2`, or `123 at 750.41`
_SCAN = r"^(?:.*\bscan=0*(\d+)|.*\.0*(\d+)\.\d+\.\d+|(\d+) at .*)$"
# Two runs hardly ever have one peptide at one scan, and two engines on one run often do.
_SURE_SCANS, _SURE_SHARE, _FEW_SCANS = 20, 0.1, 5
_CROWD, _THINNING = 32, 16  # of the scans that so many runs have, only some are compared

_Pair = tuple[int, int]


class WrittenRun(NamedTuple):
    """A run as a file gives it."""

    name: str  # without folders and extension; empty where the file names none
    folder: str = ""
    as_typed: str = ""  # in a user's own table or a stored one, where the name is to stay

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(text: str | None, path: str | None = None) -> "WrittenRun":
        *folders, name = re.split(r"[/\\]+", (text or "").rstrip("/\\"))
        folders = folders or re.split(r"[/\\]+", (path or "").rstrip("/\\"))[:-1]
        kept = [folder for folder in folders if folder not in ("", ".", "file:")]
        return WrittenRun(RAW_SUFFIX.sub("", name), "/".join(kept))


@dataclass(frozen=True)
class FileRun:
    """One file's run."""

    source: str
    format: str
    written: WrittenRun
    origin: str  # whoever told it from its other runs: the file, or the table that stored it

    @property
    def label(self) -> str:
        """What must be equal in other files, unless it is empty or a number."""
        numbered = _NUMBERED.fullmatch(self.written.name)
        return numbered[1] if numbered else self.written.name.casefold()

    @property
    def is_named(self) -> bool:
        return bool(self.label) and not self.label.startswith(":")


@dataclass
class _Run:
    members: list[int]
    rivals: set[int]  # which the spectra show to be other runs
    origins: set[str]
    names: set[str]
    folders: dict[str, str] = field(default_factory=dict)  # by format: each tool has its own

    def may_join(self, other: "_Run", is_proven: bool) -> bool:
        if len(self.names | other.names) > 1 or not self.rivals.isdisjoint(other.members):
            return False
        return is_proven or (
            self.origins.isdisjoint(other.origins)
            and all(
                _is_one_folder(folder, other.folders.get(format, folder))
                for format, folder in self.folders.items()
            )
        )


def scans_of(spectra: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same text for a scan, however each format names it."""
    return pc.replace_substring_regex(spectra, _SCAN, r"\1\2\3")


def name_runs(runs: Sequence[FileRun], spectra: Callable[[Flags], pa.Table]) -> list[str]:
    """A name for each, the same for those that are one run.

    `spectra` gives rows of the flagged runs, with `run_number`, `spectrum`, `peptide`, `measure`
    (the scan's time or mass), `is_best` (a target, and of the first rank) and `is_settled` (the
    tool accepts it).
    """
    order = sorted(range(len(runs)), key=lambda n: (runs[n].source, runs[n].written))
    by_label: dict[str, list[int]] = defaultdict(list)
    for number in order:
        by_label[runs[number].label].append(number)
    found = [
        _Run([n], set(), {run.origin}, {run.label} if run.is_named else set())
        for n, run in enumerate(runs)
    ]
    for run, own in zip(runs, found, strict=True):
        if run.written.folder:
            own.folders[run.format] = run.written.folder.casefold()

    def join(first: _Run, second: _Run, is_proven: bool = False) -> bool:
        if first is second or not first.may_join(second, is_proven):
            return first is second
        first.members += second.members
        first.rivals |= second.rivals
        first.origins |= second.origins
        first.names |= second.names
        first.folders |= second.folders
        for member in second.members:
            found[member] = first
        return True

    links = []
    for (a, b), verdict, n_agreeing in _compare(runs, spectra):
        if verdict == "apart":
            found[a].rivals.add(b)
            found[b].rivals.add(a)
        else:
            links.append((-n_agreeing, sorted([runs[a].source, runs[b].source]), a, b, verdict))
    for *_, a, b, verdict in sorted(links):
        join(found[a], found[b], verdict == "proven")
    # Crux's numbers are those of a search, which may be in many files. mzTab's are a file's own.
    for label, numbers in by_label.items():
        firsts: list[int] = []
        for number in numbers if label and not label.startswith(":ms_run") else ():
            if not any(join(found[first], found[number]) for first in firsts):
                firsts.append(number)
    return _names(runs, found, order)


def _is_one_folder(first: str, second: str) -> bool:
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


def _compare(
    runs: Sequence[FileRun], spectra: Callable[[Flags], pa.Table]
) -> Iterator[tuple[_Pair, str, int]]:
    """For runs with scans in common: `proven`, `linked` or `apart`, and the scans that agree."""
    is_named = np.array([run.is_named for run in runs], bool)
    labels = encode(pa.array([run.label for run in runs], pa.string()))[0]
    is_asked = np.bincount(labels)[labels] > 1
    # A run with no name may be any other file's.
    if not is_named.all() and len({run.origin for run in runs}) > 1:
        is_asked[:], scopes = True, np.zeros_like(labels)
    else:
        scopes = labels
    if not is_asked.any():
        return
    rows = spectra(is_asked)
    run = rows["run_number"].to_numpy().astype(np.int64)
    is_one_format = len({runs[n].format for n in np.flatnonzero(is_asked).tolist()}) == 1
    scans = rows["spectrum"] if is_one_format else scans_of(rows["spectrum"])
    scan = group(scopes[run], encode(scans)[0])[0]
    crowd = np.bincount(scan[group(scan, run)[1]], minlength=1)[scan]
    kept = np.flatnonzero((crowd > 1) & ((crowd <= _CROWD) | (scan % _THINNING == 0)))
    if not len(kept):
        return
    rows, run, scan = rows.take(kept), run[kept], scan[kept]

    def in_common(chosen: Flags, *codes: Indexes) -> Counter[_Pair]:
        return _in_common(run[chosen], group(*(c[chosen] for c in (scan, *codes)))[0], len(runs))

    measure = numbers_of(rows["measure"]).round(2)
    formats = encode(pa.array([run.format for run in runs]))[0][run]
    has_measure = ~np.isnan(measure)
    measured = in_common(has_measure, formats)
    measured_alike = in_common(has_measure, formats, encode(measure)[0])
    # Where a name says that it is one run, a search's further hits must not say otherwise.
    is_name = np.array([run.is_named and not run.label.isdecimal() for run in runs])
    is_answer = flags_of(rows["is_best"]) & (flags_of(rows["is_settled"]) | ~is_name[run])
    peptides = encode(pc.replace_substring(rows["peptide"], "I", "L"))[0]
    answered, answered_alike = in_common(is_answer), in_common(is_answer, peptides)

    for pair in in_common(np.ones(len(run), bool)):
        a, b = pair
        kinds = (measured_alike[pair], measured[pair]), (answered_alike[pair], answered[pair])
        n_agreeing = max(alike for alike, _ in kinds)
        if any(alike >= max(_SURE_SCANS, _SURE_SHARE * n) for alike, n in kinds):
            yield pair, "proven", n_agreeing
        elif labels[a] == labels[b]:
            if measured[pair]:
                is_apart = 2 * measured_alike[pair] < measured[pair]
            elif is_name[a]:
                n_alike, n = kinds[1]
                is_apart = n >= _FEW_SCANS and n_alike < _SURE_SHARE * n
            else:
                is_alike = runs[a].format != runs[b].format and answered_alike[pair] > 0
                is_apart = answered[pair] > 0 and not is_alike
            yield pair, "apart" if is_apart else "linked", n_agreeing


def _in_common(run: Indexes, key: Indexes, n_runs: int) -> Counter[_Pair]:
    """For each pair of runs, the keys that both have."""
    from scipy import sparse

    firsts = group(key, run)[1]
    shape = n_runs, int(key.max(initial=0)) + 1
    holds = sparse.csr_array((np.ones(len(firsts), np.int32), (run[firsts], key[firsts])), shape)
    counts = sparse.triu(holds @ holds.T, 1).tocoo()
    pairs = zip(counts.row.tolist(), counts.col.tolist(), strict=True)
    return Counter(dict(zip(pairs, counts.data.tolist(), strict=True)))


def _names(runs: Sequence[FileRun], found: list[_Run], order: list[int]) -> list[str]:
    """The bare name, with as many folders as tell equal ones apart, or else with the file's."""
    leaders: dict[int, FileRun] = {}
    for number in sorted(order, key=lambda n: (not runs[n].written.as_typed, not runs[n].is_named)):
        leaders.setdefault(id(found[number]), runs[number])
    choices = {key: list(_possible_names(run)) for key, run in leaders.items()}
    while True:
        counts = Counter(names[0] for names in choices.values())
        clashing = [names for names in choices.values() if counts[names[0]] > 1 and names[1:]]
        if not clashing:
            return [choices[id(run)][0] for run in found]
        for names in clashing:
            del names[0]


def _possible_names(run: FileRun) -> Iterator[str]:
    name, folders = run.written.name, list(filter(None, run.written.folder.split("/")))
    if run.written.as_typed:
        yield run.written.as_typed
    elif not name or name.startswith(":"):
        yield run.source + name
        return
    else:
        for depth in range(len(folders) + 1):
            yield "/".join([*folders[len(folders) - depth :], name])
    yield "/".join([run.source, *folders, name])
