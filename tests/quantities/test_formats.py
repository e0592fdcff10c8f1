"""Each format's intensities, on files laid out as its tool's are. The sums are worked by hand."""

# ruff: noqa: E501

import pyarrow as pa
import pytest

S5, Y20 = "P1:S5", "P1:Y20"
EVIDENCE = (
    "Modified sequence | Proteins | Type | Raw file | Experiment | Charge | MS/MS scan number"
)


def test_maxquant_sums_an_experiments_fractions(quantify, sums):
    found = quantify(f"""{EVIDENCE} | Intensity
        _AAS(ph)PEK_ | P1 | MULTI-MSMS | f1 | A | 2 | 1 | 100
        _AAS(ph)PEK_ | P1 | MULTI-MATCH | f2 | A | 2 | | 20
        _AAS(ph)PEK_ | P1 | MULTI-MATCH | f3 | B | 2 | | 7
        _AAS(ph)PEK_ | P1 | MSMS | f4 | C | 2 | 5 |
        _DDY(ph)EEK_ | P1 | MULTI-MATCH | f3 | B | 2 | | 9
    """)
    assert sums(found) == {(S5, 1, "A"): 120, (S5, 1, "B"): 7}
    assert (found.transferred.tolist(), found.n_transferred.tolist()) == ([False, True], [1, 1])


def test_maxquant_tmt(quantify, sums):
    reporters = " | ".join(
        f"Reporter intensity{kind} {n}" for kind in (" corrected", "") for n in (1, 2)
    )
    evidence = f"""{EVIDENCE} | Intensity | {reporters}
        _AAS(ph)PEK_ | P1 | MULTI-MSMS | f1 | plex | 2 | 1 | 9999 | 10 | 20 | 11 | 21
        _AAS(ph)PEK_ | P1 | MSMS | f1 | plex | 2 | 2 | | 1 | 0 | 2 | 0
        _AAS(ph)PEK_ | P1 | MULTI-MSMS | f2 | plex | 3 | 1 | 9999 | 100 | 200 | 101 | 201
        _AAS(ph)PEK_ | P1 | MULTI-MATCH | f3 | plex | 3 | | 9999 | 0 | 0 | 0 | 0
    """
    assert sums(quantify(evidence)) == {(S5, 1, "plex_1"): 111, (S5, 1, "plex_2"): 220}
    design = "run | channel | condition | sample\nplex | TMT127 | b | y\nplex | TMT126 | a | x"
    assert sums(quantify(evidence, design)) == {(S5, 1, "x"): 111, (S5, 1, "y"): 220}


def test_evidence_holds_the_reporter_ions_of_msms(quantify, save, sums):
    reporters = "Reporter intensity 1 | Reporter intensity 2"
    evidence = save(
        f"{EVIDENCE} | {reporters}\n_AAS(ph)PEK_ | P1 | MULTI-MSMS | f | | 2 | 1 | 11 | 22",
        "evidence.txt",
    )
    msms = save(
        f"""Modified sequence | Proteins | Raw file | Charge | Scan number | {reporters}
            _AAS(ph)PEK_ | P1 | f | 2 | 1 | 10 | 20
            _AAS(ph)PEK_ | P1 | f | 2 | 2 | 1 | 2
        """,
        "msms.txt",
    )
    for files in ([evidence], [msms], [evidence, msms], [msms, evidence]):
        assert sums(quantify(files)) == {(S5, 1, "f_1"): 11, (S5, 1, "f_2"): 22}


def test_maxquant_silac(quantify, sums):
    found = quantify(f"""{EVIDENCE} | Intensity | Intensity L | Intensity H
        _AAS(ph)PEK_ | P1 | MULTI-MSMS | f1 | A | 2 | 1 | 300 | 100 | 200
        _AAS(ph)PEK_ | P1 | MULTI-MSMS | f1 | A | 3 | 2 | 10 | 10 | 0
        _AAS(ph)PEK_ | P1 | MULTI-MATCH | f2 | B | 2 | | 5 | 4 | 1
    """)
    assert sums(found) == {
        (S5, 1, "A_L"): 110,
        (S5, 1, "A_H"): 200,
        (S5, 1, "B_L"): 4,
        (S5, 1, "B_H"): 1,
    }
    assert found.plex.tolist() == ["A", "A", "B", "B"]


PSM = "Spectrum | Peptide | Assigned Modifications | Charge | Hyperscore | Protein | Intensity"


def test_fragpipe_tmt(quantify, sums):
    found = quantify(f"""{PSM} | Purity | Quan Usage | ctrl | egf
        f.1.1.2 | AASPEK | 3S(79.9663) | 2 | 30 | P1 | 9999 | 1 | true | 10 | 20
        g.2.2.2 | AASPEK | 3S(79.9663) | 2 | 30 | P1 | 9999 | 1 | true | 1 | 2
        g.2.2.2 | DDYEEK | 3Y(79.9663) | 2 | 12 | P1 | 9999 | 1 | true | 1 | 2
        f.3.3.2 | AASPEK | 3S(79.9663) | 2 | 30 | P1 | 9999 | 0.1 | false | 500 | 500
    """)
    assert sums(found) == {(S5, 1, "ctrl"): 11, (S5, 1, "egf"): 22}


def test_fragpipes_names_for_channels_are_samples_whatever_they_look_like(quantify, sums):
    found = quantify(f"""{PSM} | Quan Usage | light_1 | NA | light_2 | NA | pool20230101
        f.1.1.2 | AASPEK | 3S(79.9663) | 2 | 30 | P1 | 9999 | true | 10 | 1 | 20 | 1 | 30
    """)
    assert sums(found) == {
        (S5, 1, "light_1"): 10,
        (S5, 1, "light_2"): 20,
        (S5, 1, "pool20230101"): 30,
    }


def test_fragpipes_table_for_msstats_tmt(quantify, sums):
    found = quantify("""
        Spectrum.Name | Peptide.Sequence | Modified.Peptide.Sequence | Charge | Protein | Intensity | Channel 126 | Channel 127N
        f.1.1.2 | AASPEK | n[230]AAS[167]PEK | 2 | P1 | 9999 | 10 | 20
    """)
    assert sums(found) == {(S5, 1, "f_126"): 10, (S5, 1, "f_127N"): 20}


def test_labels_as_modifications_are_channels(quantify, sums):
    rows = f"""{PSM}
        f.1.1.2 | AASPEK | 3S(79.9663) | 2 | 30 | P1 | 10
        f.2.2.2 | AASPEK | 3S(79.9663), 6K(8.0142) | 2 | 30 | P1 | 30
        f.3.3.2 | LLTPGR | 3T(79.9663), 6R(6.0201) | 2 | 30 | P3 | 5
    """
    assert sums(quantify(rows)) == {(S5, 1, "f_L"): 10, (S5, 1, "f_H"): 30, ("P3:T5", 1, "f_H"): 5}
    rows += "f.4.4.2 | LLTPGR | 3T(79.9663), 6R(10.0083) | 2 | 30 | P3 | 7"
    assert sums(quantify(rows)).items() >= {("P3:T5", 1, "f_M"): 5, ("P3:T5", 1, "f_H"): 7}.items()


MSSTATS = "ProteinName | PeptideSequence | PrecursorCharge | FragmentIon | ProductCharge | IsotopeLabelType | Run | Intensity"


def test_msstats_fragments_add_up_once(quantify, sums):
    found = quantify(f"""{MSSTATS}
        P1 | AAS(UniMod:21)PEK | 2 | y3 | 1 | L | a | 10
        P1 | AAS(UniMod:21)PEK | 2 | y4 | 1 | L | a | 10
        P9 | AAS(UniMod:21)PEK | 2 | y4 | 1 | L | a | 10
        P1 | AAS(UniMod:21)PEK | 2 | y4 | 2 | L | a | 1
        P1 | AAS(UniMod:21)PEK | 2 | y3 | 1 | L | b | NA
    """)
    assert sums(found) == {(S5, 1, "a"): 21}


def test_msstats_transfers(quantify, sums):
    found = quantify(f"""{MSSTATS} | STY:79.9663
        P1 | AAS[79.9663]PEK | 2 | NA | NA | L | a | 10 | AAS(1.0)PEK
        P1 | AAS[79.9663]PEK | 2 | NA | NA | L | b | 20 | NA
    """)
    assert sums(found, "transferred") == {(S5, 1, "a"): False, (S5, 1, "b"): True}


def test_quantms_tmt(quantify, sums):
    found = quantify("""
        RetentionTime | ProteinName | PeptideSequence | Charge | Channel | Run | Intensity | Reference
        10 | P1 | .(TMT6plex)AAS(Phospho)PEK | 2 | 1 | 1_1_1 | 10 | f.mzML_scan=1
        10 | P1 | .(TMT6plex)AAS(Phospho)PEK | 2 | 2 | 1_1_1 | 20 | f.mzML_scan=1
        11 | P1 | .(TMT6plex)AAS(Phospho)PEK | 2 | 1 | 1_1_1 | 1 | f.mzML_scan=2
        11 | P1 | .(TMT6plex)AAS(Phospho)PEK | 2 | 2 | 1_1_1 | 0 | f.mzML_scan=2
    """)
    assert sums(found) == {(S5, 1, "f_1"): 11, (S5, 1, "f_2"): 20}


DIANN = "Run | Protein.Ids | Modified.Sequence | Precursor.Id | Precursor.Charge | Q.Value | RT | Precursor.Quantity | Precursor.Normalised"


def test_diann(quantify, sums):
    s, t = "GGS(UniMod:21)AATPLR", "GGSAAT(UniMod:21)PLR"
    found = quantify(f"""{DIANN} | PTM.Site.Confidence
        a | P1 | {s} | {s}2 | 2 | 0.001 | 20 | 100 | 1 | 0.99
        a | P1 | {t} | {t}2 | 2 | 0.001 | 20.01 | 97 | 1 | 0.8
        a | P1 | {s} | {s}3 | 3 | 0.001 | 20 | 10 | 1 | 0.3
        b | P1 | {s} | {s}2 | 2 | 0.001 | 20 | 200 | 1 | 0.4
        b | P1 | {t} | {t}2 | 2 | 0.001 | 20 | 195 | 1 | 0.6
        c | P1 | {s} | {s}2 | 2 | 0.3 | 20 | 300 | 1 | 0.99
    """)
    # In b the peak went to the isomer on T, which no run is sure of, so it comes back to S.
    assert sums(found) == {("P1:S11", 1, "a"): 110, ("P1:S11", 1, "b"): 200}


def test_a_dia_precursor_is_quantified_where_its_probabilities_lean_elsewhere(quantify, sums):
    s = "GGS(UniMod:21)AATPLR"
    found = quantify(f"""{DIANN} | Site.Occupancy.Probabilities
        a | P1 | {s} | {s}2 | 2 | 0.001 | 20 | 100 | 1 | GGS(UniMod:21){{0.99}}AAT{{0.01}}PLR2
        b | P1 | {s} | {s}2 | 2 | 0.001 | 20 | 200 | 1 | GGS(UniMod:21){{0.4}}AAT{{0.6}}PLR2
        c | P1 | {s} | {s}2 | 2 | 0.001 | 20 | 300 | 1 | GGS(UniMod:21){{0.5}}AAT{{0.5}}PLR2
    """)
    assert sums(found) == {
        ("P1:S11", 1, run): n for run, n in zip("abc", (100, 200, 300), strict=True)
    }


@pytest.mark.parametrize("is_old", [False, True])
def test_plexdia(quantify, sums, is_old):
    def row(channel, intensity, q):
        peptide = f"AAS(UniMod:21)PEK(SILAC-K-{channel})" if is_old else "AAS(UniMod:21)PEK(SILAC)"
        return f"a | P1 | {peptide} | {peptide}2 | 2 | 0.001 | 20 | {intensity} | 1 | {q} | {'' if is_old else channel}"

    rows = [row("L", 10, 0.001), row("M", 99, 0.5), row("H", 30, 0.001)]
    found = quantify("\n".join([f"{DIANN} | Channel.Q.Value | Channel", *rows]))
    assert sums(found) == {(S5, 1, "a_L"): 10, (S5, 1, "a_H"): 30}


def test_diann_matrices(quantify, sums):
    found = quantify(r"""
        Protein.Ids | Modified.Sequence | Precursor.Charge | Precursor.Id | D:\x\a.d | D:\x\b.d
        P1 | AAS(UniMod:21)PEK | 2 | AAS(UniMod:21)PEK2 | 10 |
        P1 | AAS(UniMod:21)PEK | 3 | AAS(UniMod:21)PEK3 | 1 | 2
    """)
    assert sums(found) == {(S5, 1, "a"): 11, (S5, 1, "b"): 2}
    sites = r"""
        Protein | Protein.Names | Gene.Names | Residue | Site | Sequence | D:\x\a.d | D:\x\b.d
        P1 | x | x | S | 5 | ___MKAASPEKGGSA | 1200 | 0
    """
    assert sums(quantify(sites, name="report.phosphosites_90.tsv")) == {(S5, 0, "a"): 1200}


SPECTRONAUT = "R.FileName | PG.ProteinGroups | EG.ModifiedSequence | FG.Charge | EG.Qvalue | EG.IsImputed | F.FrgIon | F.PeakArea | F.ExcludedFromQuantification"


@pytest.mark.parametrize(("more", "expected"), [("", (30, 3)), ("FG.Quantity", (77, 77))])
def test_spectronaut(quantify, sums, more, expected):
    rows = [
        f"{run} | P1 | _AAS[Phospho (STY)]PEK_ | 2 | {q} | {imputed} | {ion} | {area} | {excluded} | 77"
        for run, q, imputed, ion, area, excluded in [
            *(("a", 0.001, False, "y3", 10, False), ("a", 0.001, False, "y4", 20, False)),
            *(("a", 0.001, False, "y5", 500, True), ("b", "Profiled", False, "y3", 1, False)),
            *(("b", "Profiled", False, "y4", 2, False), ("c", 0.001, True, "y3", 9, False)),
        ]
    ]
    found = quantify("\n".join([f"{SPECTRONAUT} | {more or 'Other'}", *rows]))
    assert sums(found) == {(S5, 1, "a"): expected[0], (S5, 1, "b"): expected[1]}
    assert found.transferred.tolist() == [False, True]


def test_spectronauts_candidates_share_no_peak(quantify, sums):
    columns = " | ".join(
        f"[{n}] {run}.raw.PTM.{what}"
        for what in ("SiteProbability", "Quantity")
        for n, run in enumerate("abcd")
    )
    found = quantify(f"""
        PTM.ProteinId | PTM.CollapseKey | PTM.SiteAA | PTM.SiteLocation | {columns}
        P1 | P1_S11_M1 | S | 11 | 0.99 | 0.01 | 0.6 | Filtered | 100 | 200 | 300 | Filtered
        P1 | P1_T14_M1 | T | 14 | 0.01 | 0.99 | 0.4 | Filtered | 100 | 200 | 300 | Filtered
    """)
    assert sums(found) == {
        ("P1:S11", 1, "a"): 100,
        ("P1:T14", 1, "b"): 200,
        ("P1:S11", 1, "c"): 300,
    }


def test_proteome_discoverer(quantify, sums):
    psms = """
        Annotated Sequence | Modifications | Spectrum File | First Scan | Protein Accessions | Intensity | Abundance: 126 | Abundance: 127N
        AAsPEK | S3(Phospho) | f.raw | 1 | P1 | 9999 | 10 | 20
        AAsPEK | S3(Phospho) | f.raw | 2 | P1 | 9999 | 1 |
    """
    assert sums(quantify(psms)) == {(S5, 1, "f_126"): 11, (S5, 1, "f_127N"): 20}
    groups = quantify("""
        Annotated Sequence | Modifications | Master Protein Accessions | Abundances (Normalized): F1: Sample | Abundance: F1: Sample | Abundance: F2: Control | Found in Sample: [S1] F1: Sample | Found in Sample: [S2] F2: Control
        [K].AASPEK.[G] | 1xPhospho [S3(100)] | P1 | 1 | 10 | 20 | High | Peak Found
        [-].MKAASPEK.[G] | 1xPhospho [S5(100)] | P1 | 1 | 1 | | High | Not Found
    """)
    assert sums(groups) == {(S5, 1, "F1"): 11, (S5, 1, "F2"): 20}
    assert groups.transferred.tolist() == [False, True]


@pytest.mark.parametrize("kind", ["assay", "study_variable"])
def test_mztab(quantify, sums, kind):
    found = quantify(f"""
        MTD | mzTab-version | 1.0.0
        MTD | ms_run[1]-location | file:///x/a.mzML
        MTD | ms_run[2]-location | file:///x/b.mzML
        MTD | assay[1]-quantification_reagent | [MS, MS:1002038, unlabeled sample, ]
        MTD | assay[1]-ms_run_ref | ms_run[1]
        MTD | assay[2]-ms_run_ref | ms_run[2]
        MTD | study_variable[1]-assay_refs | assay[1]
        MTD | study_variable[2]-assay_refs | assay[2]
        PEH | sequence | accession | modifications | charge | peptide_abundance_{kind}[1] | peptide_abundance_{kind}[2]
        PEP | AASPEK | P1 | 3-UNIMOD:21 | 2 | 10 | 20
        PEP | AASPEK | P9 | 3-UNIMOD:21 | 2 | 10 | 20
        PEP | AASPEK | P1 | 3-UNIMOD:21 | 3 | 1 | null
        PSH | sequence | PSM_ID | accession | modifications | charge | spectra_ref
        PSM | AASPEK | 1 | P1 | 3-UNIMOD:21 | 2 | ms_run[1]:scan=1
        PSM | DDYEEK | 2 | P1 | null | 2 | ms_run[2]:scan=1
    """)
    assert sums(found) == {(S5, 1, "a"): 11, (S5, 1, "b"): 20}
    assert found.transferred.tolist() == [False, True]


def test_mztab_tmt_in_fractions(quantify, sums):
    found = quantify("""
        MTD | mzTab-version | 1.0.0
        MTD | ms_run[1]-location | file:///x/a.mzML
        MTD | ms_run[2]-location | file:///x/b.mzML
        MTD | assay[1]-quantification_reagent | [PRIDE, PRIDE:0000285, TMT reagent 126, ]
        MTD | assay[2]-quantification_reagent | [PRIDE, PRIDE:0000286, TMT reagent 127, ]
        MTD | assay[1]-ms_run_ref | ms_run[1],ms_run[2]
        MTD | assay[2]-ms_run_ref | ms_run[1],ms_run[2]
        PEH | sequence | accession | modifications | charge | spectra_ref | peptide_abundance_assay[1] | peptide_abundance_assay[2]
        PEP | AASPEK | P1 | 3-UNIMOD:21 | 2 | ms_run[1]:scan=1 | 10 | 20
        PEP | AASPEK | P9 | 3-UNIMOD:21 | 2 | ms_run[1]:scan=1 | 10 | 20
        PEP | AASPEK | P1 | 3-UNIMOD:21 | 2 | ms_run[1]:scan=2 | 1 | 2
        PEP | AASPEK | P1 | 3-UNIMOD:21 | 2 | ms_run[2]:scan=1 | 100 | 200
        PSH | sequence | PSM_ID | accession | modifications | charge | spectra_ref
        PSM | AASPEK | 1 | P1 | 3-UNIMOD:21 | 2 | ms_run[1]:scan=1
    """)
    assert sums(found) == {(S5, 1, "a_126"): 111, (S5, 1, "a_127"): 222}


def test_qpx_features(quantify, sums):
    def feature(run, scan, values):
        listed = [
            {"sample_accession": f"S{run}", "channel": c, "intensity": v} for c, v in values.items()
        ]
        described = {
            "peptidoform": "AAS[Phospho]PEK",
            "precursor_charge": 2,
            "pg_accessions": ["P1"],
        }
        return described | {"reference_file_name": run, "scan": scan, "intensities": listed}

    plain = [feature("a", "1", {"LFQ": 10.0}), feature("b", None, {"LFQ": 20.0})]
    found = quantify(pa.Table.from_pylist(plain))
    assert sums(found) == {(S5, 1, "Sa"): 10, (S5, 1, "Sb"): 20}
    assert found.transferred.tolist() == [False, True]
    tmt = [feature("a", scan, {"TMT126": 1.0, "TMT127N": 2.0}) for scan in "12"]
    assert sums(quantify(pa.Table.from_pylist(tmt))) == {(S5, 1, "a_126"): 2, (S5, 1, "a_127N"): 4}


def test_generic_channels(quantify, sums):
    rows = [
        f"a | {scan} | AAS[Phospho]PEK | 2 | {{{n}}} | {value}"
        for scan in (1, 2)
        for n, value in enumerate((10, 20))
    ]
    text = "\n".join(["run | spectrum | peptidoform | charge | channel | intensity", *rows])
    assert sums(quantify(text.format("126", "127"))) == {(S5, 1, "a_126"): 20, (S5, 1, "a_127"): 40}
    assert sums(quantify(text.format("light", "heavy"))) == {(S5, 1, "a_L"): 10, (S5, 1, "a_H"): 20}
