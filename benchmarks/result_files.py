"""Made-up PSMs, written as each tool would write them."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.made_up_psms import N_RUNS, Psm
from benchmarks.xml_files import write_mzidentml, write_pepxml

Row = dict[str, object]


def _mztab(psm: Psm) -> Row:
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


def _generic(psm: Psm) -> Row:
    tags, group = {}, 0
    for at, probability in psm.probabilities.items():
        group += at in psm.sites
        tags[at] = f"[{'Phospho' * (at in psm.sites)}#g{group}({probability:.4f})]"
    return {
        **{"peptidoform": psm.tagged(tags), "run": psm.run, "spectrum": psm.scan},
        **{"proteins": ";".join(psm.proteins), "score": f"{psm.score:.6f}"},
        **{"q_value": f"{psm.q_value:.6g}", "is_decoy": psm.is_decoy},
    }


def _others(psm: Psm, count: int) -> Row:
    """The columns of masses, intensities and so on. Real files have more."""
    value = f"{psm.score * 137:.4f}"
    return {f"other {number}": value for number in range(count)}


def _maxquant(psm: Psm) -> Row:
    return {
        **{"Sequence": psm.peptide, "Modified sequence": f"_{psm.modified('(Phospho (STY))')}_"},
        **{"Phospho (STY) Probabilities": psm.localized("({:.3f})"), "Raw file": psm.run},
        **{"Proteins": ";".join(psm.proteins), "Type": "MULTI-MSMS", "Charge": 2},
        **{"Retention time": f"{psm.scan / 420:.3f}", "MS/MS scan number": psm.scan},
        **{"PEP": f"{psm.q_value:.4g}", "Score": f"{psm.score * 25:.3f}"},
        **{"Reverse": "+" * psm.is_decoy, "Potential contaminant": "", **_others(psm, 20)},
    }


def _fragpipe(psm: Psm) -> Row:
    assigned = ", ".join(f"{at}{psm.peptide[at - 1]}(79.9663)" for at in psm.sites)
    return {
        **{"Spectrum": f"{psm.run}.{psm.scan:05}.{psm.scan:05}.2", "Peptide": psm.peptide},
        **{"Charge": 2, "Retention": f"{psm.scan / 7:.4f}", "Hyperscore": f"{psm.score * 6:.3f}"},
        **{"Assigned Modifications": assigned, "STY:79.9663": psm.localized("({:.4f})")},
        **{"Protein": psm.proteins[0], "Mapped Proteins": ", ".join(psm.proteins[1:])},
        **_others(psm, 20),
    }


def _diann(psm: Psm) -> Row:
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


def _spectronaut(psm: Psm) -> Row:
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


def _proteome_discoverer(psm: Psm) -> Row:
    sites = (f"{psm.peptide[at - 1]}({at}): {100 * p:.1f}" for at, p in psm.probabilities.items())
    return {
        "Annotated Sequence": f"[K].{psm.peptide}.[A]",
        "Modifications": "; ".join(f"{psm.peptide[at - 1]}{at}(Phospho)" for at in psm.sites),
        **{"Protein Accessions": "; ".join(psm.proteins), "Spectrum File": f"{psm.run}.raw"},
        **{"First Scan": psm.scan, "XCorr": f"{psm.score:.2f}", "Charge": 2},
        "Percolator q-Value": f"{psm.q_value:.6g}",
        **{"ptmRS: Phospho Site Probabilities": "; ".join(sites), **_others(psm, 20)},
    }


def _sage(psm: Psm) -> Row:
    return {
        **{"peptide": psm.modified("[+79.9663]"), "proteins": ";".join(psm.proteins)},
        **{"filename": f"{psm.run}.mzML", "scannr": f"controllerNumber=1 scan={psm.scan}"},
        **{"rank": 1, "label": -1 if psm.is_decoy else 1, "charge": 2, "rt": psm.scan / 420},
        **{"sage_discriminant_score": f"{psm.score:.6f}", "spectrum_q": f"{psm.q_value:.6g}"},
        **_others(psm, 20),
    }


def _pin(psm: Psm) -> Row:
    return {
        **{"SpecId": f"{psm.run}_{psm.scan}_2_1", "Label": -1 if psm.is_decoy else 1},
        **{"ScanNr": psm.scan, **_others(psm, 20)},
        **{"Peptide": f"K.{psm.modified('[79.97]')}.A", "Proteins": "\t".join(psm.proteins)},
    }


def _percolator(psm: Psm) -> Row:
    return {
        **{"PSMId": f"{psm.run}_{psm.scan}_2_1", "score": f"{psm.score:.5f}"},
        **dict.fromkeys(("q-value", "posterior_error_prob"), f"{psm.q_value:.6g}"),
        **{"peptide": f"K.{psm.modified('[79.97]')}.A", "proteinIds": "\t".join(psm.proteins)},
    }


def _msstats(psm: Psm) -> Row:
    return {
        "ProteinName": psm.proteins[0].removeprefix("decoy_"),  # the file holds no decoys
        "PeptideSequence": psm.modified("[79.9663]"),
        **{"PrecursorCharge": psm.charge, "Run": psm.run, "Intensity": f"{2**psm.score:.3f}"},
        "STY:79.9663": psm.localized("({:.4f})"),
    }


def _site(psm: Psm) -> Row:
    at = psm.sites[0]
    return {
        **{"protein": psm.proteins[0], "position": psm.start + at, "residue": psm.peptide[at - 1]},
        "probability": f"{psm.probabilities[at]:.4f}",
    }


def _maxquant_site(psm: Psm) -> Row:
    titles = "Proteins", "Positions within proteins", "Amino acid", "Localization prob"
    return {
        **dict(zip(titles, _site(psm).values(), strict=True)),
        "Phospho (STY) Probabilities": psm.localized("({:.3f})"),
        **{"Position in peptide": psm.sites[0], "Reverse": "+" * psm.is_decoy, **_others(psm, 20)},
    }


def _fragpipe_site(psm: Psm) -> Row:
    (protein, position, residue, probability), at = _site(psm).values(), psm.sites[0]
    return {
        **{"Index": f"{protein}_{residue}{position}", "Protein": protein},
        "Peptide": psm.peptide[: at - 1] + residue.lower() + psm.peptide[at:],
        **{"Best Localization Probability": probability, **_others(psm, 20)},
    }


def _qpx(psm: Psm) -> Row:
    def score(name, value):
        return [{"score_name": name, "score_value": value}]

    places = [
        {"position": at, "scores": score("localization_probability", probability)}
        for at, probability in psm.probabilities.items()
    ]
    return {
        **{"peptidoform": psm.modified("[UNIMOD:21]"), "charge": psm.charge, "rt": psm.scan / 7},
        "modifications": [{"name": "Phospho", "positions": places}] if places else [],
        **{"run_file_name": psm.run, "scan": [psm.scan], "protein_accessions": psm.proteins},
        **{"is_decoy": psm.is_decoy, "additional_scores": score("global_qvalue", psm.q_value)},
    }


PSM_TABLES: dict[str, Callable[[Psm], Row]] = {
    **{"mztab": _mztab, "generic": _generic, "maxquant": _maxquant, "fragpipe": _fragpipe},
    **{"diann": _diann, "spectronaut": _spectronaut, "proteome-discoverer": _proteome_discoverer},
    **{"sage": _sage, "pin": _pin, "percolator": _percolator, "msstats": _msstats},
}
SITE_TABLES = {"sites": _site, "maxquant-sites": _maxquant_site, "fragpipe-sites": _fragpipe_site}
_XML = {"mzidentml": write_mzidentml, "pepxml": write_pepxml}
FORMATS = [*PSM_TABLES, "qpx", *_XML, *SITE_TABLES]
_MZTAB_METADATA = [
    *("mzTab-version\t1.0.0", "mzTab-mode\tSummary", "mzTab-type\tIdentification"),
    "psm_search_engine_score[1]\t[MS, MS:1002252, Comet:xcorr, ]",
    *(f"ms_run[{run + 1}]-location\tfile://run{run}.mzML" for run in range(N_RUNS)),
]


def write_results(format: str, psms: list[Psm], path: Path) -> Path:
    """A table of sites has a row for each PSM with a phosphate."""
    if format == "qpx":
        pq.write_table(pa.Table.from_pylist(list(map(_qpx, psms))), path)
        return path
    with path.open("w") as file:
        if format in _XML:
            _XML[format](psms, file)
            return path
        if format in SITE_TABLES:
            psms = [psm for psm in psms if psm.sites]
        if format == "mztab":
            file.writelines(f"MTD\t{line}\n" for line in _MZTAB_METADATA)
        row_of = (PSM_TABLES | SITE_TABLES)[format]
        print(*row_of(psms[0]), sep="\t", file=file)
        file.writelines("\t".join(map(str, row_of(psm).values())) + "\n" for psm in psms)
    return path
