"""The PSM section of mzTab 1.0."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, encode, flags_of
from lmphos.columns.ragged import any_item, owners_in
from lmphos.columns.text import holds, nth_items
from lmphos.errors import InputError
from lmphos.files.cells import as_text, parse_numbers
from lmphos.files.delimited import read_blocks, sheet_of_blocks, split_line
from lmphos.files.sheet import Rows, Sheet, ValueRequest, column_key
from lmphos.peptides.modifications import is_phosphate_or_decoy
from lmphos.peptides.modified import Peptides
from lmphos.peptides.notation import parse_peptides, peptides_of
from lmphos.readers.draft import Draft, each_distinct
from lmphos.readers.exported import localization_columns
from lmphos.readers.intensities import noting_faults
from lmphos.readers.localization import LOCALIZER_KEYS, with_localizers
from lmphos.readers.mztab_modifications import with_modifications
from lmphos.readers.mztab_peptides import add_abundances, peptide_section
from lmphos.readers.scores import first_given
from lmphos.readers.verdicts import PASSES, RANK

_ROLES = {
    "peptide": ["sequence"],
    "id": ["PSM_ID"],
    "proteins": ["accession"],
    "modifications": ["modifications"],
    "time": ["retention_time"],
    "charge": ["charge"],
    "spectrum": ["spectra_ref"],
}
_SPECIAL_OPTIONS = {
    "decoy": r"opt.*(?:ms1002217.*|decoypeptide|isdecoy|targetdecoy)|optglobaldecoy",
    "contaminant": r"optglobal(?:is|lmphos)?contaminant",
    "rank": rf"optglobal(?:cvpride0000091)?{RANK}",
    "passes": rf"optglobal(?:lmphos)?{PASSES}",
    # What `rescore --mztab` adds, so that its file reads back the same
    "as_reported": "optgloballmphosasreported",
    "localization": "optgloballmphoslocalization",
    "own_spectrum": "optgloballmphosspectrum",
    "leading": "optgloballmphosleadingprotein",
}
_TERM = r'^\[[^,]*,(?P<id>[^,]*),\s*"?(?P<name>.*?)"?\s*,(?P<value>[^,]*)\]$'
_SIGN = re.compile(r'\n"?(MTD"?[\t,;]"?MZTAB-|PSH"?[\t,;])')
_NO_SCORE = r".*(?:sequence|reference|id|index|scannumber)|optgloballmphos(?!pep).*"


def is_mztab(head: str) -> bool:
    start = head[:100_000].upper()
    return ("MZTAB-" in start or "PSH" in start) and bool(_SIGN.search(f"\n{start}"))


def read(path: Path, name: str, values: ValueRequest | None = None) -> Draft:
    metadata, sheet, peptide_header = _open(path, name)
    software = {
        _term_name(value)
        for key, value in metadata.items()
        if re.fullmatch(r"software\[\d+\]", key)
    }
    is_own = sheet.has("opt_global_lmphos_accepted")
    draft = Draft(
        repeat_reason="repeated_for_protein",
        is_filtered=any("maxquant" in name.lower() for name in software) or _states_fdr(metadata),
        keeps_verdicts=is_own,
        engines=software,
        other_residues=_phosphate_residues(metadata),
    )
    for role in ("peptide", "modifications"):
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
        return f":{reference.lower()}" if location in ("null", "") else unquote(location)

    parse = partial(_localized, localizers=localizers)
    for rows, (peptides, localization) in draft.parsed(sheet.batches(roles), parse):
        scores: dict[str, Floats] = {}
        for title in declared:
            is_terms = holds(rows.text(title), "[")
            scores |= _terms(rows, title) if is_terms else {score_names[title]: rows.numbers(title)}
        engine_score = first_given(list(scores.values()), len(rows))
        references, spectra = _split_references(rows.text("spectrum"))
        draft.add(
            rows,
            peptides,
            scores | {k: v for k, v in _optional_scores(rows, options).items() if k not in scores},
            run=each_distinct(references, run_of),
            spectrum=rows.text("own_spectrum") if "own_spectrum" in rows else spectra,
            match_id=rows.text("id"),
            charge=_first_of(rows, "charge").integers("charge"),
            retention_time=_first_of(rows, "time").numbers("time"),
            proteins=rows.lists("proteins", ","),
            leading_protein=rows.text("leading"),
            passes_threshold=rows.stated_flags("passes"),
            is_decoy=rows.stated_flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
            rank=rows.integers("rank"),
            engine_score=engine_score,
            **localization,
        )
    if values and peptide_header:
        terms = {k: _term_name(v) if v.startswith("[") else v for k, v in metadata.items()}
        with noting_faults(draft, values.strict):
            add_abundances(
                draft, peptide_section(path, name, *peptide_header, values), terms, run_of
            )
    return draft


def _localized(rows: Rows, localizers: list[str]) -> tuple[Peptides, dict[str, Any]]:
    """The peptides, and the PSM table's columns that they do not give."""
    if "localization" in rows and "as_reported" in rows:
        peptides = parse_peptides(rows.text("as_reported"), rows.fail)
        return peptides, localization_columns(rows, rows.text("localization"), peptides.sequences)
    peptides = peptides_of(rows)
    peptides, rates = with_modifications(peptides, rows.text("modifications"))
    peptides, listed_rates = with_localizers(peptides, {t: rows.text(t) for t in localizers})
    return peptides, {"false_localization_rate": first_given([rates, listed_rates], len(rows))}


def _term_parts(term: str) -> tuple[str, str, str]:
    """The accession, name and value of `[MS, MS:1001171, Mascot:score, 55.1]`."""
    _, accession, rest, *_ = map(str.strip, [*term.strip("[] ").split(",", 2), "", ""])
    name, _, value = rest.rpartition(",")
    return accession, name.strip('" '), value.strip()


def _term_name(term: str) -> str:
    accession, name, _ = _term_parts(term)
    return name or accession


def _states_fdr(metadata: dict[str, str]) -> bool:
    """Whether the file declares that it holds what passed an FDR."""
    values = [_term_parts(term)[2] for term in metadata.get("false_discovery_rate", "").split("|")]
    rates = parse_numbers(pa.array(values, pa.string()))[0]
    return bool((rates <= 0.05).any())


def _phosphate_residues(metadata: dict[str, str]) -> set[str]:
    residues = set()
    for key, term in metadata.items():
        site = metadata.get(f"{key}-site", "")
        if re.fullmatch(r"(?:variable_|fixed_)?mod\[\d+\]", key) and re.fullmatch(
            "[A-Z,; ]+", site
        ):
            accession, name, _ = _term_parts(term)
            if any(map(is_phosphate_or_decoy, (accession.removeprefix("CHEMMOD:"), name))):
                residues |= set(filter(str.isalpha, site))
    return residues


def _terms(rows: Rows, title: str) -> dict[str, Floats]:
    """Before 1.0 was final, a cell held its scores as terms, with bars between them."""
    lists = rows.lists(title, "|")
    owners, terms = owners_in(lists), pc.extract_regex(lists.flatten(), _TERM)
    codes, names = encode(pc.coalesce(*(as_text(terms.field(part)) for part in ("name", "id"))))
    values, is_bad = parse_numbers(as_text(terms.field("value")))
    is_bad |= flags_of(terms.is_null())
    rows.refuse(title, any_item(owners, is_bad, len(rows)), "a term with a number as its value")
    scores = np.full((len(names), len(rows)), np.nan)
    scores[codes, owners] = values
    return dict(zip(map(str, names.to_pylist()), scores, strict=True))


def _open(path: Path, name: str) -> tuple[dict[str, str], Sheet, tuple[list[str], str] | None]:
    """The metadata, the PSM section, and any peptide section's header and delimiter."""
    peptide_header = None
    metadata: dict[str, str] = {}
    sections = set()
    for block in read_blocks(path, name):
        for line in re.finditer(r'(?m)^"?(MTD|PSH|PSM|PRT|PEH|PEP|SML)"?([\t,;]).*', block):
            sections.add(line[1])
            if line[1] == "MTD":
                _, key, value, *_ = *split_line(line[0], line[2]), "", ""
                # Proteome Discoverer writes `ms_run[1]_location`.
                metadata[re.sub(r"\]_(?=[a-z]+$)", "]-", key.lower())] = value
            elif line[1] == "PEH":
                peptide_header = split_line(line[0], line[2]), line[2]
            elif line[1] == "PSH":
                header, delimiter = split_line(line[0], line[2]), line[2]
                lines = partial(_psm_lines, path, name, header, delimiter)
                return metadata, sheet_of_blocks(name, header, delimiter, lines), peptide_header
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
        name = _term_name(metadata.get(f"psm_search_engine_score[{number}]", "")) or title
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
