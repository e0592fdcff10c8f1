"""Made-up search results of any size, in each format, from tryptic peptides of human proteins.

As in real files, a peptide comes about five times, with other probabilities and scores each time.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import HUMAN_FASTA
from lmphos.proteins.proteome import load_proteome

N_RUNS = 20


class Psm(NamedTuple):
    number: int
    peptide: str
    proteins: list[str]
    sites: list[int]
    probabilities: dict[int, float]
    score: float
    charge: int
    q_value: float

    @property
    def run(self) -> str:
        return f"20240105_QE3_phospho_{self.number % N_RUNS:02}"

    @property
    def scan(self) -> int:
        return self.number // N_RUNS + 1

    @property
    def is_decoy(self) -> bool:
        return self.proteins[0].startswith("decoy_")

    def tagged(self, tags: dict[int, str]) -> str:
        text = self.peptide
        for position in sorted(tags, reverse=True):
            text = text[:position] + tags[position] + text[position:]
        return text

    def modified(self, tag: str) -> str:
        return self.tagged(dict.fromkeys(self.sites, tag))

    def localized(self, form: str, scale: int = 1) -> str:
        tags = {at: form.format(scale * p) for at, p in self.probabilities.items()}
        return self.tagged(tags) if tags else ""


@cache
def _peptides() -> list[tuple[str, str, list[int]]]:
    rng, found = random.Random(1), []
    for name, sequence, _ in load_proteome(HUMAN_FASTA).proteins:
        if not name.startswith("decoy_") or rng.random() < 0.1:
            for peptide in re.findall(r"[^KR]{7,29}[KR]", sequence):
                found.append((peptide, name, [m.end() for m in re.finditer("[STY]", peptide)]))
    rng.shuffle(found)
    return found


def made_up_psms(size: int) -> Iterator[Psm]:
    rng, peptides = random.Random(2), _peptides()[: size // 5]
    seen: Counter[int] = Counter()
    for number in range(size):
        peptide, protein, places = rng.choice(peptides)
        proteins = [protein] + [rng.choice(peptides)[1] for _ in range(rng.random() < 0.15)]
        n_phosphates = min(rng.choice((0, 1, 1, 1, 1, 2)), len(places))
        near = rng.sample(places, min(3 * n_phosphates, len(places)))
        probabilities = {}
        for group in (near[start::n_phosphates] for start in range(n_phosphates)):
            weights = sorted((rng.random() ** 4 + 1e-9 for _ in group), reverse=True)
            probabilities |= {at: w / sum(weights) for at, w in zip(group, weights, strict=True)}
        score = rng.gauss(1 if protein.startswith("decoy_") else 4, 1)
        q_value = min(1.0, 10 ** (0.5 - score))
        sites = near[:n_phosphates]
        # A DIA report has each precursor once in a run.
        seen[key := hash((number % N_RUNS, peptide, *sorted(sites)))] += 1
        yield Psm(number, peptide, proteins, sites, probabilities, score, seen[key] + 1, q_value)


def _mztab(psm: Psm) -> dict[str, object]:
    n, places = len(psm.sites), list(psm.probabilities.items())
    term = "{}[MS, MS:1001876, modification probability, {:.4f}]"
    size = -(-len(places) // n) if n else 1
    groups = [places[start : start + size] for start in range(0, len(places), size)]
    entries = ["|".join(term.format(*place) for place in group) + "-UNIMOD:21" for group in groups]
    return {
        **{"PSH": "PSM", "sequence": psm.peptide, "PSM_ID": psm.number},
        **{"accession": ",".join(psm.proteins), "unique": 1, "database": "human_sp_td"},
        **{"database_version": "null", "search_engine": "[MS, MS:1002251, Comet, 2024.01]"},
        **{
            "search_engine_score[1]": f"{psm.score:.6f}",
            "modifications": ",".join(entries) or "null",
        },
        **{"retention_time": psm.scan / 7, "charge": 2, "exp_mass_to_charge": 600 + psm.score},
        "calc_mass_to_charge": 600 + psm.q_value,
        "spectra_ref": f"ms_run[{psm.number % N_RUNS + 1}]:scan={psm.scan}",
        **{"pre": "K", "post": "A", "start": 1, "end": len(psm.peptide)},
        "opt_global_q-value": f"{psm.q_value:.6g}",
        "opt_global_cv_MS:1002217_decoy_peptide": int(psm.is_decoy),
    }


def _generic(psm: Psm) -> dict[str, object]:
    tags, group = {}, 0
    for at, probability in psm.probabilities.items():
        group += at in psm.sites
        tags[at] = f"[{'Phospho' * (at in psm.sites)}#g{group}({probability:.4f})]"
    return {
        **{"peptidoform": psm.tagged(tags), "run": psm.run, "spectrum": psm.scan},
        **{"proteins": ";".join(psm.proteins), "score": f"{psm.score:.6f}"},
        **{"q_value": f"{psm.q_value:.6g}", "is_decoy": psm.is_decoy},
    }


def _others(psm: Psm, count: int) -> dict[str, object]:
    """The columns of masses, intensities and so on. Real files have more."""
    value = f"{psm.score * 137:.4f}"
    return {f"other {number}": value for number in range(count)}


def _maxquant(psm: Psm) -> dict[str, object]:
    return {
        **{"Sequence": psm.peptide, "Modified sequence": f"_{psm.modified('(Phospho (STY))')}_"},
        **{"Phospho (STY) Probabilities": psm.localized("({:.3f})"), "Raw file": psm.run},
        **{"Proteins": ";".join(psm.proteins), "Type": "MULTI-MSMS", "Charge": 2},
        **{"Retention time": f"{psm.scan / 420:.3f}", "MS/MS scan number": psm.scan},
        **{"PEP": f"{psm.q_value:.4g}", "Score": f"{psm.score * 25:.3f}"},
        **{"Reverse": "+" * psm.is_decoy, "Potential contaminant": "", **_others(psm, 20)},
    }


def _fragpipe(psm: Psm) -> dict[str, object]:
    assigned = ", ".join(f"{at}{psm.peptide[at - 1]}(79.9663)" for at in psm.sites)
    return {
        **{"Spectrum": f"{psm.run}.{psm.scan:05}.{psm.scan:05}.2", "Peptide": psm.peptide},
        **{"Charge": 2, "Retention": f"{psm.scan / 7:.4f}", "Hyperscore": f"{psm.score * 6:.3f}"},
        **{"Assigned Modifications": assigned, "STY:79.9663": psm.localized("({:.4f})")},
        **{"Protein": psm.proteins[0], "Mapped Proteins": ", ".join(psm.proteins[1:])},
        **_others(psm, 20),
    }


def _diann(psm: Psm) -> dict[str, object]:
    tags = {
        at: f"{'(UniMod:21)' * (at in psm.sites)}{{{p:.6f}}}" for at, p in psm.probabilities.items()
    }
    modified = psm.modified("(UniMod:21)")
    return {
        **{"Run": psm.run, "Protein.Ids": ";".join(psm.proteins), "Modified.Sequence": modified},
        **{
            "Precursor.Id": f"{modified}{psm.charge}",
            "Precursor.Charge": psm.charge,
            "RT": f"{psm.scan / 420:.4f}",
        },
        **dict.fromkeys(("Q.Value", "Global.Q.Value", "Peptidoform.Q.Value"), f"{psm.q_value:.6g}"),
        **{"Site.Occupancy.Probabilities": f"{psm.tagged(tags)}{psm.charge}", **_others(psm, 20)},
    }


def _spectronaut(psm: Psm) -> dict[str, object]:
    modified = f"_{psm.modified('[Phospho (STY)]')}_"
    return {
        **{
            "R.FileName": psm.run,
            "PG.ProteinGroups": ";".join(psm.proteins),
            "FG.Charge": psm.charge,
        },
        **{"EG.ModifiedSequence": modified, "EG.PrecursorId": f"{modified}.{psm.charge}"},
        "EG.PTMLocalizationProbabilities": psm.localized("[Phospho (STY): {:.1f}%]", 100),
        **{"EG.Qvalue": f"{psm.q_value:.6g}", "EG.IsDecoy": psm.is_decoy, **_others(psm, 10)},
    }


def _proteome_discoverer(psm: Psm) -> dict[str, object]:
    sites = (f"{psm.peptide[at - 1]}({at}): {100 * p:.1f}" for at, p in psm.probabilities.items())
    return {
        "Annotated Sequence": f"[K].{psm.peptide}.[A]",
        "Modifications": "; ".join(f"{psm.peptide[at - 1]}{at}(Phospho)" for at in psm.sites),
        **{"Protein Accessions": "; ".join(psm.proteins), "Spectrum File": f"{psm.run}.raw"},
        **{"First Scan": psm.scan, "XCorr": f"{psm.score:.2f}", "Charge": 2},
        "Percolator q-Value": f"{psm.q_value:.6g}",
        **{"ptmRS: Phospho Site Probabilities": "; ".join(sites), **_others(psm, 20)},
    }


def _sage(psm: Psm) -> dict[str, object]:
    return {
        **{"peptide": psm.modified("[+79.9663]"), "proteins": ";".join(psm.proteins)},
        **{"filename": f"{psm.run}.mzML", "scannr": f"controllerNumber=1 scan={psm.scan}"},
        **{"rank": 1, "label": -1 if psm.is_decoy else 1, "charge": 2, "rt": psm.scan / 420},
        **{"sage_discriminant_score": f"{psm.score:.6f}", "spectrum_q": f"{psm.q_value:.6g}"},
        **_others(psm, 20),
    }


def _pin(psm: Psm) -> dict[str, object]:
    return {
        **{"SpecId": f"{psm.run}_{psm.scan}_2_1", "Label": -1 if psm.is_decoy else 1},
        **{"ScanNr": psm.scan, **_others(psm, 20)},
        **{"Peptide": f"K.{psm.modified('[79.97]')}.A", "Proteins": "\t".join(psm.proteins)},
    }


def _percolator(psm: Psm) -> dict[str, object]:
    return {
        **{"PSMId": f"{psm.run}_{psm.scan}_2_1", "score": f"{psm.score:.5f}"},
        **dict.fromkeys(("q-value", "posterior_error_prob"), f"{psm.q_value:.6g}"),
        **{"peptide": f"K.{psm.modified('[79.97]')}.A", "proteinIds": "\t".join(psm.proteins)},
    }


WRITERS: dict[str, Callable[[Psm], dict[str, object]]] = {
    **{"mztab": _mztab, "generic": _generic, "maxquant": _maxquant, "fragpipe": _fragpipe},
    **{"diann": _diann, "spectronaut": _spectronaut, "proteome-discoverer": _proteome_discoverer},
    **{"sage": _sage, "pin": _pin, "percolator": _percolator},
}
_MZTAB_METADATA = [
    *("mzTab-version\t1.0.0", "mzTab-mode\tSummary", "mzTab-type\tIdentification"),
    "psm_search_engine_score[1]\t[MS, MS:1002252, Comet:xcorr, ]",
    *(f"ms_run[{run + 1}]-location\tfile://run{run}.mzML" for run in range(N_RUNS)),
]


def write_results(format: str, psms: list[Psm], path: Path) -> None:
    with path.open("w") as file:
        if format == "mztab":
            file.writelines(f"MTD\t{line}\n" for line in _MZTAB_METADATA)
        print(*WRITERS[format](psms[0]), sep="\t", file=file)
        file.writelines("\t".join(map(str, WRITERS[format](psm).values())) + "\n" for psm in psms)
