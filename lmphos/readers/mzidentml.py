"""mzIdentML 1.1 to 1.3."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from lmphos.errors import InputError
from lmphos.peptides.modifications import PHOSPHO, is_phosphate_or_decoy, proforma_name
from lmphos.readers.draft import Draft
from lmphos.readers.listed_modifications import signed
from lmphos.readers.localization import checked_fractions, with_localizers, with_site_terms
from lmphos.readers.scores import first_given
from lmphos.readers.xml_input import (
    MATCHES_AT_ONCE,
    Element,
    Matches,
    elements,
    local_name,
    numeric,
)

_TAGS = (
    *("DBSequence", "Peptide", "PeptideEvidence", "SpectraData"),
    *("AnalysisSoftware", "SpectrumIdentification", "SpectrumIdentificationProtocol"),
    *("SpectrumIdentificationResult", "ProteinAmbiguityGroup"),
)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_TIMES = ("MS:1000016", "MS:1000894", "MS:1001114")
# Since 1.2, a localizer's result is `modification index:value:positions:passes its threshold`.
_SITE_VALUE = re.compile(r"(\d+):([^:]+):([\d|]+):\w+")


class _Peptide(NamedTuple):
    sequence: str
    modifications: list[tuple[str | None, str]]
    phosphate_indexes: set[str] | None  # None where its modifications have no index
    other_locations: set[str | None]


class _Protocol(NamedTuple):
    engine: str | None = None
    has_threshold: bool = True


@dataclass
class _Definitions:
    """What the results refer to, by id."""

    accessions: dict[str, str] = field(default_factory=dict)
    peptides: dict[str, _Peptide] = field(default_factory=dict)
    evidence: dict[str, tuple[str, bool | None, str]] = field(default_factory=dict)
    runs: dict[str, str] = field(default_factory=dict)
    software: dict[str, str] = field(default_factory=dict)
    protocols: dict[str, _Protocol] = field(default_factory=dict)
    protocol_of_list: dict[str, str] = field(default_factory=dict)


def read(path: Path, name: str) -> Draft:
    draft, matches, known = Draft(), Matches(name), _Definitions()
    for tag, element in elements(path, name, *_TAGS):
        key = element.get("id")
        if tag == "DBSequence":
            known.accessions[key] = element.get("accession", "")
        elif tag == "Peptide":
            known.peptides[key] = _peptide(element)
        elif tag == "PeptideEvidence":
            is_decoy = _TRUTHS.get(element.get("isDecoy", "").lower())
            known.evidence[key] = (
                element.get("dBSequence_ref"),
                is_decoy,
                element.get("peptide_ref"),
            )
        elif tag == "SpectraData":
            known.runs[key] = unquote(element.get("location") or element.get("name", ""))
        elif tag == "AnalysisSoftware":
            names = (term.get("name") for term in element.iterfind("{*}SoftwareName/*"))
            known.software[key] = next(names, None) or element.get("name") or key
        elif tag == "SpectrumIdentification":
            own = element.get("spectrumIdentificationList_ref")
            known.protocol_of_list[own] = element.get("spectrumIdentificationProtocol_ref")
        elif tag == "SpectrumIdentificationProtocol":
            engine = known.software.get(element.get("analysisSoftware_ref"))
            is_open = element.find("{*}Threshold/*[@accession='MS:1001494']") is not None
            known.protocols[key] = _Protocol(engine, not is_open)
            draft.engines |= {engine} if engine else set()
            draft.other_residues |= _phosphate_residues(element)
        elif tag == "SpectrumIdentificationResult":
            try:
                _gather_spectrum(matches, known, element)
            except KeyError as error:
                raise InputError(f"{name}: {key} refers to {error}, which is not defined") from None
            if len(matches.records) >= MATCHES_AT_ONCE:
                _add(draft, matches)
                matches = matches.following()
    _add(draft, matches)
    return draft


def _phosphate_residues(protocol: Element) -> set[str]:
    return {
        residue
        for searched in protocol.iterfind(".//{*}SearchModification")
        if is_phosphate_or_decoy(_name_of(searched, searched.get("massDelta")))
        for residue in searched.get("residues", "")
        if residue.isupper()
    }


def _name_of(modification: Element, mass: str | None) -> str:
    accessions = (term.get("accession", "") for term in modification)
    known = (term for term in accessions if term.startswith(("UNIMOD:", "MOD:")))
    names = (term.get("value") for term in modification if term.get("accession") == "MS:1001460")
    return next(known, None) or (mass and _mass_name(mass)) or next(names, None) or "unknown"


def _peptide(element: Element) -> _Peptide:
    sequence, modifications, indexes, other_locations = "", [], {}, set()
    for child in element:
        if (tag := local_name(child.tag)) == "PeptideSequence":
            sequence = (child.text or "").strip()
        elif tag == "Modification":
            name = _name_of(child, child.get("monoisotopicMassDelta") or child.get("avgMassDelta"))
            modifications.append((child.get("location"), name))
            is_phosphate = proforma_name(name, "S") == PHOSPHO
            if not is_phosphate:
                other_locations.add(child.get("location"))
            for term in child:
                if term.get("accession") == "MS:1002504":
                    indexes[term.get("value")] = is_phosphate
    of_phosphates = {index for index in indexes if indexes[index]} if indexes else None
    return _Peptide(sequence, modifications, of_phosphates, other_locations)


def _mass_name(mass: str) -> str:
    """Masses are often written with every digit of a float."""
    return re.sub(r"(\.\d{6})\d+$", r"\1", signed(mass))


@lru_cache(maxsize=1024)
def _site_term(name: str) -> str:
    """PeptideShaker gives phosphoRS's site probabilities under the score's name."""
    return re.sub(r"(?i)phosphoRS score", "phosphoRS site probabilities", name)


def _gather_spectrum(matches: Matches, known: _Definitions, result: Element) -> None:
    items, terms = [], []
    for child in result:
        if (tag := local_name(child.tag)) == "SpectrumIdentificationItem":
            items.append(child)
        elif tag == "cvParam":
            terms.append(child)
    for item in items:
        _gather(matches, known, result, item, terms)


def _gather(
    matches: Matches,
    known: _Definitions,
    result: Element,
    item: Element,
    of_spectrum: list[Element],
) -> None:
    row, evidence, terms = len(matches.records), [], []
    for child in item:
        if (tag := local_name(child.tag)) == "PeptideEvidenceRef":
            evidence.append(known.evidence[child.get("peptideEvidence_ref")])
        elif tag in ("cvParam", "userParam"):
            terms.append(child)
    peptide = known.peptides[item.get("peptide_ref") or (evidence[0][2] if evidence else "")]
    matches.modifications += [(row, *modification) for modification in peptide.modifications]
    for term in terms:
        name, value = term.get("name", ""), term.get("value")
        if value and ":" in value and (site := _SITE_VALUE.fullmatch(value)):
            index, number, places = site.groups()
            own = peptide.phosphate_indexes
            for at in places.split("|"):
                if index in own if own is not None else at not in peptide.other_locations:
                    term_name = f"{term.get('accession', '')} {_site_term(name)}"
                    matches.site_values.append((row, at, number, term_name))
        elif value:
            matches.named[name][row] = value

    time = minutes = scan = None
    for term in of_spectrum + terms:
        if (accession := term.get("accession")) in _TIMES:
            time = term.get("value")
            minutes = term.get("unitAccession") == "UO:0000031" or term.get("unitName") == "minute"
        elif accession == "MS:1001115":
            scan = term.get("value")
    spectrum, own_list = result.get("spectrumID", ""), result.getparent().get("id")
    protocol = known.protocols.get(known.protocol_of_list.get(own_list, ""))
    protocol = protocol or next(iter(known.protocols.values()), _Protocol())
    passes = _TRUTHS.get(item.get("passThreshold", "").lower())
    flags = {is_decoy for _, is_decoy, _ in evidence}
    matches.records.append(
        {
            "peptide": peptide.sequence,
            "run": known.runs.get(result.get("spectraData_ref")),
            "spectrum": f"{spectrum} scan={scan}" if scan and "scan=" not in spectrum else spectrum,
            "charge": item.get("chargeState"),
            "time": time,
            "in_minutes": minutes,
            "proteins": list(dict.fromkeys(known.accessions[key] for key, _, _ in evidence)),
            "decoy": False if False in flags else True if flags == {True} else None,
            "rank": item.get("rank"),
            # With no threshold, every item passes it.
            "passes": None if passes and not protocol.has_threshold else passes,
            "engine": protocol.engine or own_list,
        }
    )


def _add(draft: Draft, matches: Matches) -> None:
    if not matches.records:
        return
    rows, cells = matches.rows(), matches.cells()
    given, terms = matches.values_at_sites(rows)
    values, peptides, rates = with_site_terms(matches.peptides(rows), given, terms)
    peptides = peptides.localized(checked_fractions(peptides, replace(given, values=values), False))
    peptides, listed_rates = with_localizers(peptides, cells)
    draft.add(
        rows,
        peptides,
        numeric(cells),
        run=rows.text("run"),
        spectrum=rows.text("spectrum"),
        charge=rows.integers("charge"),
        retention_time=rows.numbers("time") * (1 + 59 * rows.flags("in_minutes")),
        proteins=rows.lists("proteins"),
        false_localization_rate=first_given([rates, listed_rates], len(rows)),
        is_decoy=rows.stated_flags("decoy"),
        rank=rows.integers("rank"),
        passes_threshold=rows.stated_flags("passes"),
        engine=rows.text("engine"),
    )
