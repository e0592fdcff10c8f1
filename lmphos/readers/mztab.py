"""The PSM section of mzTab 1.0."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.readers.draft import Draft, each_distinct, run_name
from lmphos.readers.localization import LOCALIZER_KEYS, with_localizers
from lmphos.readers.mztab_modifications import with_modifications
from lmphos.readers.notation import parse_peptides
from lmphos.readers.scores import first_given
from lmphos.tables.arrays import Floats
from lmphos.tables.cells import as_text, parse_numbers
from lmphos.tables.delimited import read_blocks, sheet_of_blocks, split_line
from lmphos.tables.sheet import Rows, Sheet, column_key
from lmphos.tables.text_columns import holds, nth_items

_ROLES = {
    "sequence": ["sequence"],
    "id": ["PSM_ID"],
    "proteins": ["accession"],
    "modifications": ["modifications"],
    "time": ["retention_time"],
    "charge": ["charge"],
    "spectrum": ["spectra_ref"],
}
_SPECIAL_OPTIONS = {
    "decoy": r"opt.*(?:ms1002217.*|decoypeptide|isdecoy|targetdecoy)|optglobaldecoy",
    "contaminant": r"optglobal(?:is)?contaminant",
    "rank": r"optglobal(?:cvpride0000091|psm)?rank",
}
_NO_SCORE = r".*(?:sequence|reference|id|index|scannumber)"


def is_mztab(head: str) -> bool:
    return bool(re.search(r'(?i)\n"?(MTD"?[\t,;]"?mzTab-|PSH"?[\t,;])', f"\n{head[:100_000]}"))


def read(path: Path, name: str) -> Draft:
    metadata, sheet = _open(path, name)
    software = [value for key, value in metadata.items() if re.fullmatch(r"software\[\d+\]", key)]
    is_filtered = any("maxquant" in value.lower() for value in software)
    draft = Draft(repeat_reason="repeated_for_protein", is_filtered=is_filtered)
    for role in ("sequence", "modifications"):
        sheet.require(_ROLES[role], "every PSM section of mzTab 1.0 has it")
    roles = _ROLES | {role: sheet.matching(key) for role, key in _SPECIAL_OPTIONS.items()}
    declared = sheet.matching(r"searchenginescore\d*")
    localizers = sheet.matching(rf"opt.*(?:{LOCALIZER_KEYS})")
    special = {title for role in _SPECIAL_OPTIONS for title in roles[role]}
    options = [
        title
        for title in sheet.matching("opt.*")
        if title not in {*special, *localizers} and not re.fullmatch(_NO_SCORE, column_key(title))
    ]
    roles |= {title: [title] for title in (*declared, *localizers, *options)}
    score_names = _score_names(declared, metadata)

    def run_of(reference: str) -> str:
        location = metadata.get(f"{reference.lower()}-location", "null")
        return f"{name}:{reference}" if location == "null" else run_name(unquote(location))

    for batch in sheet.batches(roles):
        rows = draft.having(batch, "sequence")
        peptides = parse_peptides(rows.text("sequence"), rows.fail)
        peptides, rates = with_modifications(peptides, rows.text("modifications"))
        peptides, listed_rates = with_localizers(peptides, {t: rows.text(t) for t in localizers})
        scores = {score_names[title]: rows.numbers(title) for title in declared}
        engine_score = first_given(list(scores.values()), len(rows))
        references, spectra = _split_references(rows.text("spectrum"))
        draft.add(
            rows,
            peptides,
            scores | {k: v for k, v in _optional_scores(rows, options).items() if k not in scores},
            run=each_distinct(references, run_of),
            spectrum=spectra,
            match_id=rows.text("id"),
            charge=_first_of(rows, "charge").integers("charge"),
            retention_time=_first_of(rows, "time").numbers("time"),
            proteins=rows.lists("proteins", ","),
            false_localization_rate=first_given([rates, listed_rates], len(rows)),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
            rank=rows.integers("rank"),
            engine_score=engine_score,
        )
    return draft


def _open(path: Path, name: str) -> tuple[dict[str, str], Sheet]:
    """The metadata and the PSM section."""
    metadata: dict[str, str] = {}
    sections = set()
    for block in read_blocks(path, name):
        for line in re.finditer(r'(?m)^"?(MTD|PSH|PSM|PRT|PEP|SML)"?([\t,;]).*', block):
            sections.add(line[1])
            if line[1] == "MTD":
                _, key, value, *_ = *split_line(line[0], line[2]), "", ""
                metadata[key.lower()] = value
            elif line[1] == "PSH":
                header, delimiter = split_line(line[0], line[2]), line[2]
                lines = partial(_psm_lines, path, name, header, delimiter)
                return metadata, sheet_of_blocks(name, header, delimiter, lines)
            elif line[1] == "PSM":
                raise InputError(
                    f"{name}: a PSM line comes before the PSH line that names its cells"
                )
    if "SML" in sections and not sections & {"PRT", "PEP"}:
        raise InputError(f"{name} is mzTab of small molecules; lmphos reads peptides")
    raise InputError(
        f"{name} has no PSM section (no PSH line): it is cut off, or was exported without PSMs"
    )


def _psm_lines(path: Path, name: str, header: list[str], delimiter: str) -> Iterator[str]:
    start = f"PSM{delimiter}"
    other_line = re.compile(rf"\n(?!{start}|\Z)")
    for block in read_blocks(path, name):
        if block.startswith(start) and not other_line.search(block):
            yield block
            continue
        for line in re.findall(r'\n("?PSH.*)', block):
            if split_line(line, delimiter) != header:
                raise InputError(f"{name} has PSM sections with different columns; give each alone")
        # A last line that is cut within its prefix is a PSM line too.
        yield "".join(re.findall(r'(?m)^[" ]*(?:PSM.*\n?|PS?\Z)', block))


def _score_names(titles: list[str], metadata: dict[str, str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for title in titles:
        number = re.sub(r"\D", "", title)
        term = metadata.get(f"psm_search_engine_score[{number}]", "").strip("[] ")
        _, accession, rest, *_ = map(str.strip, [*term.split(",", 2), "", ""])
        name = rest.rpartition(",")[0].strip('" ') or accession or title
        names[title] = f"{number}: {name}" if name in names.values() else name
    return names


def _optional_scores(rows: Rows, titles: list[str]) -> dict[str, Floats]:
    scores = {}
    for title in titles:
        text = rows.text(title)
        given = text.drop_null()
        if len(given) and not parse_numbers(given[:1])[1].any():
            name = re.sub(r"(?i)^opt_(?:global_)?(?:cv_\w+:\d+_(?=.))?", "", title)
            scores[name] = parse_numbers(text)[0]
    return scores


def _split_references(references: pa.Array) -> tuple[pa.Array, pa.Array]:
    """`ms_run[1]:scan=5` as its run and its spectrum."""
    parts = pc.split_pattern(references, ":", max_splits=1)
    return nth_items(parts, -2), as_text(nth_items(parts, -1))


def _first_of(rows: Rows, role: str) -> Rows:
    """A match to several spectra has a value for each, between bars."""
    text = rows.text(role)
    if holds(text, "|"):
        text = pc.replace_substring_regex(text, r"\|.*", "")
    return rows.replacing(role, text)
