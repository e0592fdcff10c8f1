"""Proteome Discoverer's tables of PSMs, peptide groups and isoforms, with or without ptmRS."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.files.cells import parse_numbers, split_names
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.peptides.modified import ANYWHERE, Peptides, SiteValues
from lmphos.peptides.notation import parse_peptides
from lmphos.readers.draft import Draft, Format
from lmphos.readers.intensities import TAG, Intensities, channel_titles, further_intensities
from lmphos.readers.listed_modifications import terminus, with_listed
from lmphos.readers.localization import checked_fractions, listed_percentages
from lmphos.readers.verdicts import threshold_verdicts
from lmphos.schemas.psms import SPECTRA, SPECTRUM

_ROLES = {
    "peptide": ["Sequence", "Annotated Sequence"],
    "modifications": ["Modifications", "Modifications (all possible sites)"],
    "proteins": ["Protein Accessions", "Master Protein Accessions", "Protein Group Accessions"],
    "master": ["Master Protein Accessions", "Protein Group Accessions"],
    "run": ["Spectrum File", "File ID"],
    "scan": ["First Scan"],
    "charge": ["Charge"],
    "minutes": ["RT [min]", "RT in min"],
    "rank": ["Rank", "Search Engine Rank"],
    "ambiguity": ["PSM Ambiguity"],
    "confidence": ["Confidence", "Confidence Level"],
    "contaminant": ["Contaminant"],
    "label": ["Quan Channel"],
    "q": ["Percolator q-Value", "q-Value", "Qvality q-value"],
    "pep": ["Percolator PEP", "PEP", "Qvality PEP"],
    "Percolator SVMScore": ["Percolator SVMScore"],
    "XCorr": ["XCorr"],
    "Ion Score": ["Ions Score", "IonScore"],
    "Amanda Score": ["Amanda Score"],
}
_SCORES = ("Percolator SVMScore", "XCorr", "Ion Score", "Amanda Score")
_ADVICE = "add the IMP-ptmRS node, and show 'ptmRS: Phospho Site Probabilities' before exporting"
_LOCALIZER = r"(?:impptmrs|ptmrs|phosphors)(?:[a-z]?\d+)?"
_COUNTED = re.compile(r"(\d{1,3})\s*[xX\xd7]\s*([^;\[\]]+?)\s*\[([^\[\]]*)\]")


def read(sheet: Sheet) -> Draft:
    remedy = "in File > Export > To Text, tick PSMs, with this column shown in the table"
    for role in ("peptide", "modifications"):
        sheet.require(_ROLES[role], remedy)
    every_site = sheet.matching(rf"{_LOCALIZER}(?:phospho(?:rylation)?(?:sty)?)?siteprobabilities")
    best_sites = sheet.matching(rf"{_LOCALIZER}bestsiteprobabilities")
    draft = Draft(is_filtered=True, localization_advice=_ADVICE)
    roles = _ROLES | {"sites": every_site, "best_sites": best_sites}
    # A table of peptides has these for each engine.
    for role, key in (("q", "qvalue"), ("pep", "pep"), ("confidence", "confidence")):
        roles[role] = roles[role] + sheet.matching(f"(?:percolator)?{key}bysearchengine.*")[:1]
    intensities, samples = _intensities(sheet, draft), _sample_columns(sheet)
    roles |= {title: [title] for columns in samples for title in columns[:2] if title}
    for rows, peptides in draft.parsed(sheet.batches({**roles, **intensities.roles}), _localized):
        measured = intensities.of(rows, rows.text("label"))
        if samples:
            measured = {"further_intensities": _abundances(rows, samples, intensities)}
        # Its own choice among a spectrum's hits outranks their order.
        is_lower = (rows.numbers("rank") > 1) & ~rows.is_one_of("ambiguity", "selected")
        is_lower |= rows.is_one_of("ambiguity", "rejected", "unconsidered")
        draft.add(
            rows,
            peptides,
            {name: rows.numbers(name) for name in _SCORES if name in rows},
            run=rows.text("run"),
            spectrum=rows.integers("scan").cast(pa.string()),
            charge=rows.integers("charge"),
            retention_time=rows.numbers("minutes") * 60,
            proteins=rows.lists("proteins"),
            leading_protein=rows.text("master"),
            rank=is_lower + 1,
            passes_threshold=threshold_verdicts(rows),
            is_contaminant=rows.flags("contaminant"),
            engine_q_value=rows.fractions("q"),
            engine_pep=rows.numbers("pep"),
            **measured,
        )
    return draft


def _intensities(sheet: Sheet, draft: Draft) -> Intensities:
    """Not `Intensity`, which is the precursor's at the moment of its spectrum."""
    if reporters := channel_titles(sheet, f"abundance({TAG})", f"({TAG})"):
        return Intensities(sheet, draft, channels=reporters, kind=SPECTRUM)
    labels = channel_titles(sheet, "(?:abundance)?(light|medium|heavy)")
    return Intensities(sheet, draft, ["Precursor Abundance", "Precursor Area", "Area"], labels)


class _SampleColumn(NamedTuple):
    title: str
    found_title: str | None
    run: str
    channel: str | None


def _sample_columns(sheet: Sheet) -> list[_SampleColumn]:
    """A table of peptides has a column such as `Abundance: F1: 127N, Sample` for each."""
    columns = []
    for title in sheet.header if sheet.value_request else ():
        pattern = rf"(?i)abundance\W+(f\d+)(?:\W+({TAG}|light|medium|heavy))?(?:\W.*)?"
        if named := re.fullmatch(pattern, title):
            found = sheet.matching(
                r"foundinsample(?:s\d+)?" + column_key(title)[len("abundance") :]
            )
            columns.append(_SampleColumn(title, next(iter(found), None), named[1], named[2]))
    return columns


def _abundances(rows: Rows, columns: list[_SampleColumn], intensities: Intensities) -> pa.Array:
    values = np.column_stack([intensities.values(rows, column.title) for column in columns])
    owners, places = np.divmod(np.arange(values.size), len(columns))
    is_transfer = [rows.is_one_of(column.found_title or "", "peak found") for column in columns]
    is_unknown = np.array([column.found_title is None for column in columns])[places]
    return further_intensities(
        *(owners, len(rows), values.ravel(), SPECTRA),
        channel=pa.array([column.channel for column in columns], pa.string()).take(places),
        run=pa.array([column.run for column in columns]).take(places),
        transferred=pa.array(np.column_stack(is_transfer).ravel(), mask=is_unknown),
    )


def _localized(rows: Rows) -> Peptides:
    # Lower case marks any modification, so only the list says which.
    peptides = parse_peptides(pc.utf8_upper(rows.text("peptide")), rows.fail)
    peptides = _modified(peptides, rows.text("modifications"))
    written = pc.coalesce(rows.text("sites"), rows.text("best_sites"))
    return peptides.localized(listed_percentages(peptides, written))


def _modified(peptides: Peptides, cells: pa.Array) -> Peptides:
    """A PSM has `S6(Phospho)`, and a peptide group `2xPhospho [S6(99.4); T/S]`."""
    is_counted = pc.match_substring_regex(cells, r"^\s*\d+\s*[xX\x{d7}]")
    if not is_counted.true_count:
        return with_listed(peptides, split_names(cells, ";"), _modification)
    peptides = with_listed(
        peptides, split_names(pc.if_else(is_counted, None, cells), ";"), _modification
    )
    items: list[list[str]] = []
    listed = []
    counted = pc.if_else(is_counted, cells, "").fill_null("").to_pylist()
    for row, (cell, sequence) in enumerate(
        zip(counted, peptides.sequences.to_pylist(), strict=True)
    ):
        if _COUNTED.sub("", cell).strip("; "):
            peptides.fail(row, f"cannot read the modifications {cell[:60]!r}")
        items.append([])
        for count, name, places in _COUNTED.findall(cell):
            own, numbers = _counted_places(int(count), name, places, sequence)
            items[-1] += own
            listed += [(row, *number) for number in numbers]
    peptides = with_listed(peptides, pa.array(items, pa.list_(pa.string())), _modification)
    rows, positions, texts = zip(*listed, strict=True) if listed else ((), (), ())
    values = parse_numbers(pa.array(texts, pa.string()))[0]
    given = SiteValues(np.array(rows, np.int64), np.array(positions, np.int64), values)
    numbered = checked_fractions(peptides, given, True)
    return replace(peptides, probabilities=given[np.isnan(values)] + numbered)


def _counted_places(
    count: int, name: str, places: str, sequence: str
) -> tuple[list[str], list[tuple[int, str | None]]]:
    """Each as a PSM would have it; and for phosphates the percentages, or open places with none."""
    items: list[str] = []
    numbers: list[tuple[int, str | None]] = []
    open_residues, taken = "", set()
    for place, number in re.findall(r"([^\s;(]+)(?:\(([^()]*)\))?", places):
        if found := re.fullmatch(r"[A-Z](\d{1,6})|(?i:[NC]-Term)", place):
            items.append(f"{place}({name})")
            taken.add(int(found[1] or 0))
            numbers += [(int(found[1]), number)] if found[1] and number else []
        else:
            open_residues += place
    if count > len(items):
        residues = enumerate(sequence, start=1)
        numbers += [(at, None) for at, r in residues if r in open_residues and at not in taken]
        items += [f"?({name})"] * (count - len(items))
    return items, numbers if proforma_name(name, "S") == PHOSPHO else []


def _modification(item: str) -> tuple[int, str, str] | None:
    """`S6(Phospho)`, `N-Term(TMT6plex)`, `N-Term(Prot)(Met-loss+Acetyl)`; or `?(Phospho)`."""
    if item.startswith("?("):
        return ANYWHERE, "", item[2:-1]
    found = re.fullmatch(r"(?:([A-Z])(\d{1,6})|(?i:([NC])-Term(?:\(Prot\))?))\((.+)\)", item)
    if found is None:
        return None
    return terminus(found[3]) if found[3] else int(found[2]), (found[1] or "").strip("X"), found[4]


_KEYS = {"annotatedsequence", "psmambiguity", "masterproteinaccessions", "identifyingnode"}
_KEYS |= {"qvalityqvalue", "modificationsinmasterproteins", "modificationpattern"}

PSMS = Format(lambda keys: bool(keys & _KEYS) or {"firstscan", "modifications"} <= keys, read)
