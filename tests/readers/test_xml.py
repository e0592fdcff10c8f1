import pytest

from lmphos.errors import InputError

PEPXML = """<msms_pipeline_analysis xmlns="http://regis-web.systemsbiology.net/pepXML">
<msms_run_summary base_name="/data/a"><search_summary search_engine="Comet"/>
<spectrum_query spectrum="a.00012.00012.2" start_scan="12" retention_time_sec="9">
<search_result><search_hit hit_rank="1" peptide="SMTYK" protein="P1 a protein">
<alternative_protein protein="P2"/>
<modification_info mod_nterm_mass="43.0184">
<mod_aminoacid_mass position="2" mass="147.0354"/><mod_aminoacid_mass position="3" mass="181.0140"/>
<mod_aminoacid_mass position="4" mass="243.0201"/></modification_info>
<search_score name="xcorr" value="3"/><search_score name="expect" value="0.001"/>
<analysis_result><ptmprophet_result ptm="PTMProphet_M15.9949" ptm_peptide="SM(1.000)TYK"/>
<ptmprophet_result ptm="STY:79.966331" ptm_peptide="S(0.25)MT(0.75)Y(0.00)K">{listed}
</ptmprophet_result></analysis_result></search_hit>
<search_hit hit_rank="2" peptide="AAK" protein="P3"/></search_result></spectrum_query>
</msms_run_summary></msms_pipeline_analysis>"""
LISTED = "".join(
    f'<mod_aminoacid_probability position="{at}" probability="{p}"/>'
    for at, p in ((1, 0.25), (3, 0.75), (4, 0))
)
MZID = """<MzIdentML xmlns="http://psidev.info/psi/pi/mzIdentML/1.2"><SequenceCollection>
<DBSequence id="d1" accession="P1"/><DBSequence id="d2" accession="Z1"/>
<Peptide id="p"><PeptideSequence>SMTYK</PeptideSequence>
<Modification location="0" monoisotopicMassDelta="42.010565"/>
<Modification location="3"><cvParam accession="UNIMOD:21" name="Phospho"/>
<cvParam accession="MS:1002504" name="modification index" value="1"/></Modification></Peptide>
<PeptideEvidence id="e1" dBSequence_ref="d1" peptide_ref="p" isDecoy="false"/>
<PeptideEvidence id="e2" dBSequence_ref="d2" peptide_ref="p" isDecoy="true"/></SequenceCollection>
<DataCollection><Inputs><SpectraData id="s" location="D:\\a.mgf"/></Inputs>
<SpectrumIdentificationList id="l"><SpectrumIdentificationResult id="r" spectraData_ref="s"
spectrumID="index=4"><SpectrumIdentificationItem rank="1" peptide_ref="p" chargeState="2">
<PeptideEvidenceRef peptideEvidence_ref="e1"/><PeptideEvidenceRef peptideEvidence_ref="e2"/>
<cvParam name="MS-GF:PepQValue" value="0.5"/><cvParam name="MS-GF:QValue" value="0.002"/>{sites}
</SpectrumIdentificationItem><cvParam accession="MS:1000016" value="2" unitName="minute"/>
</SpectrumIdentificationResult></SpectrumIdentificationList></DataCollection></MzIdentML>"""


@pytest.mark.parametrize("listed", [LISTED, ""])
def test_pepxml(read, listed):
    found = read(PEPXML.format(listed=listed))
    row = found.rows[0]
    assert row["peptidoform"] == "[+42.0106]-SM[+15.9949]T[Phospho]Y[+79.9568]K"
    assert (found.probabilities[0], row["proteins"]) == ({1: 0.25, 3: 0.75, 4: 0}, ["P1", "P2"])
    assert (row["run"], row["spectrum"], row["engine_score"], row["score"]) == ("a", "12", 0.001, 3)
    assert found.outcomes == {"accepted": 1, "lower_rank": 1}


@pytest.mark.parametrize(
    ("name", "value", "probabilities", "kind"),
    [
        ("PD:phosphoRS site probabilities", "S(1): 0.5; T(3): 99.5", {1: 0.005, 3: 0.995}, "p"),
        ("phosphoRS score", "1:99.5:3:true", {3: 0.995}, "p"),
        ("modification probability", "1:0.5:1|3:false", {1: 0.5, 3: 0.5}, "p"),
        ("Ascore", "1:0.9:3:false", {}, "ascore"),
    ],
)
def test_mzidentml(read, name, value, probabilities, kind):
    found = read(MZID.format(sites=f'<cvParam name="{name}" value="{value}"/>'))
    (row,) = found.rows
    assert (found.probabilities, row["localization_kind"][: len(kind)]) == ([probabilities], kind)
    assert (row["peptidoform"], row["proteins"]) == ("[+42.010565]-SMT[Phospho]YK", ["P1", "Z1"])
    assert (row["run"], row["retention_time"], row["q_value"]) == ("a", 120, 0.002)
    assert row["accepted"]


@pytest.mark.parametrize("text", [PEPXML, MZID])
def test_a_cut_off_document_is_an_error(read, text):
    with pytest.raises(InputError, match="cut off"):
        read(text[:-30])


def test_a_document_may_be_one_long_line(read):
    text = MZID.format(sites=f'<userParam name="{"n" * 1000}"/>' * 9000).replace("\n", " ")
    assert read(text)["peptide"] == ["SMTYK"]


def test_an_external_entity_is_not_resolved(read, tmp_path):
    (other := tmp_path / "other.txt").write_text("WWW")
    declared = f'<!DOCTYPE MzIdentML [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="resolves no XML entities"):
        read(declared + MZID.format(sites="").replace("SMTYK", "SMT&other;YK"))


def test_an_entity_of_an_outer_file_does_not_cut_a_sequence_short(read):
    with pytest.raises(InputError, match="entities"):
        read('<!DOCTYPE MzIdentML SYSTEM "a.dtd">' + MZID.format(sites="").replace("YK", "&y;K"))


@pytest.mark.parametrize("text", [PEPXML, MZID])
def test_a_bare_doctype_is_harmless(read, text):
    assert read("<!DOCTYPE results>" + text.format(sites="", listed=""))["peptide"][0] == "SMTYK"
