"""pepXML from any engine, with PeptideProphet, iProphet and PTMProphet."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.files.sheet import Rows
from lmphos.peptides.modifications import (
    is_mass_of_phosphates,
    is_phosphate_or_decoy,
    whole_mass_name,
)
from lmphos.peptides.modified import SiteValues
from lmphos.peptides.notation import split_tags
from lmphos.readers.draft import Draft
from lmphos.readers.localization import checked_fractions, numbers_in
from lmphos.readers.xml_input import (
    MATCHES_AT_ONCE,
    Element,
    Matches,
    elements,
    local_name,
    numeric,
)

_HIT_FEATURES = ("massdiff", "num_matched_ions", "num_missed_cleavages", "num_tol_term")
_SPECTRUM_NAME = re.compile(r"(.+)\.\d+\.\d+\.\d+(?:_.*)?")


class _Search(NamedTuple):
    engine: str | None = None
    run: str | None = None


def read(path: Path, name: str) -> Draft:
    draft, matches, search = Draft(), Matches(name), _Search()
    for tag, element in elements(path, name, "search_summary", "spectrum_query"):
        if tag == "search_summary":
            search = _Search(element.get("search_engine"), element.getparent().get("base_name"))
            draft.engines.add(search.engine or "")
            for searched in element.iterfind("{*}aminoacid_modification"):
                if is_phosphate_or_decoy(searched.get("massdiff", "")):
                    draft.other_residues |= set(searched.get("aminoacid", ""))
            continue
        hits = [hit for result in element for hit in result if local_name(hit.tag) == "search_hit"]
        draft.notes[0]["spectra_with_no_hit"] += not hits
        for hit in hits:
            _gather(draft, matches, search, element, hit)
        if len(matches.records) >= MATCHES_AT_ONCE:
            _add(draft, matches)
            matches = matches.following()
    _add(draft, matches)
    return draft


def _gather(draft: Draft, matches: Matches, search: _Search, query: Element, hit: Element) -> None:
    row, peptide = len(matches.records), hit.get("peptide", "")
    spectrum = query.get("spectrum", "")
    in_name = _SPECTRUM_NAME.fullmatch(spectrum)
    proteins = [hit.get("protein", "")]
    for attribute in _HIT_FEATURES:
        if (value := hit.get(attribute)) is not None:
            matches.named[attribute][row] = value
    for child in hit.iterdescendants():
        tag = local_name(child.tag)
        if tag == "search_score":
            matches.named[child.get("name", "")][row] = child.get("value")
        elif tag == "mod_aminoacid_mass":
            position = child.get("position", "")
            residue = (
                peptide[int(position) - 1 :][:1]
                if position.isdecimal() and len(position) < 9
                else ""
            )
            name = whole_mass_name(child.get("mass", ""), residue)
            matches.modifications.append((row, position, name))
        elif tag == "modification_info":
            for end, position in (("n", 0), ("c", len(peptide) + 1)):
                if mass := child.get(f"mod_{end}term_mass"):
                    matches.modifications.append((row, str(position), whole_mass_name(mass, end)))
        elif tag == "alternative_protein":
            proteins.append(child.get("protein", ""))
        elif tag in ("peptideprophet_result", "interprophet_result"):
            matches.named[tag.replace("_result", " probability")][row] = child.get("probability")
        elif tag == "percolator_result":
            for key, value in child.items():
                matches.named[f"percolator {key}"][row] = value
        elif tag == "ptmprophet_result" and (residues := _phosphate_residues(child.get("ptm", ""))):
            draft.other_residues.update(residues)
            _gather_probabilities(matches, row, child)
    matches.records.append(
        {
            "peptide": peptide,
            "run": in_name[1] if in_name else search.run,
            "run_path": search.run,
            # Queries of one scan at several charges compete with each other.
            "spectrum": query.get("start_scan", "").lstrip("0") or spectrum,
            "charge": query.get("assumed_charge"),
            "seconds": query.get("retention_time_sec"),
            "proteins": [word for name in proteins for word in name.split()[:1]],
            "rank": hit.get("hit_rank"),
            "rejected": hit.get("is_rejected"),
            "engine": search.engine,
        }
    )


@lru_cache(maxsize=1024)
def _phosphate_residues(ptm: str) -> str:
    """From `PTMProphet_STY79.9663` or `STY:79.966331`. Empty for another modification."""
    found = re.search(r"([A-Za-z]*?)[:,]?(-?\d+\.?\d*)", ptm.removeprefix("PTMProphet_"))
    return found[1] if found and is_phosphate_or_decoy(found[2]) else ""


def _gather_probabilities(matches: Matches, row: int, result: Element) -> None:
    listed = [site for site in result if local_name(site.tag) == "mod_aminoacid_probability"]
    for site in listed:
        matches.site_values.append(
            (row, site.get("position"), site.get("probability"), "probability")
        )
    if not listed:
        matches.scored_peptides.append((row, result.get("ptm_peptide", "")))


def _probabilities(matches: Matches, rows: Rows) -> SiteValues:
    """Those that are listed, and those of peptides such as `AS(0.9)T(0.1)K`."""
    owners = np.array([row for row, _ in matches.scored_peptides], np.int64)
    written = pa.array([text for _, text in matches.scored_peptides], pa.string())
    inline = numbers_in(split_tags(written, lambda row, cause: rows.fail(owners[row], cause)))
    return matches.values_at_sites(rows)[0] + replace(inline, rows=owners[inline.rows])


def _add(draft: Draft, matches: Matches) -> None:
    if not matches.records:
        return
    rows = matches.rows()
    peptides = matches.peptides(rows)
    probabilities = checked_fractions(peptides, _probabilities(matches, rows), False)
    scores = numeric(matches.cells())
    # iProphet and PeptideProphet put all engines on one scale.
    is_one_scale = any(name.endswith("prophet probability") for name in scores)
    draft.add(
        rows,
        peptides.localized(probabilities),
        scores,
        run=rows.text("run"),
        run_path=rows.text("run_path"),
        hides_phosphate=is_mass_of_phosphates(scores.get("massdiff", np.zeros(len(rows)))),
        spectrum=rows.text("spectrum"),
        charge=rows.integers("charge"),
        retention_time=rows.numbers("seconds"),
        proteins=rows.lists("proteins"),
        rank=rows.integers("rank"),
        passes_threshold=pc.if_else(rows.flags("rejected"), False, None),
        engine=None if is_one_scale else rows.text("engine"),
    )
