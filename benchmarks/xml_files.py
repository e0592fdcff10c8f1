"""Made-up PSMs as mzIdentML and pepXML."""

from typing import TextIO

from benchmarks.made_up_psms import N_RUNS, Psm
from lmphos.peptides.modifications import RESIDUE_MASSES


def write_mzidentml(psms: list[Psm], file: TextIO) -> None:
    file.write('<MzIdentML xmlns="http://psidev.info/psi/pi/mzIdentML/1.2"><SequenceCollection>\n')
    for name in dict.fromkeys(psm.proteins[0] for psm in psms):
        file.write(f'<DBSequence id="{name}" accession="{name}"/>\n')
    forms = {psm.modified("p"): psm for psm in psms}
    for form, psm in forms.items():
        phosphates = "".join(
            f'<Modification location="{at}"><cvParam accession="UNIMOD:21"/></Modification>'
            for at in psm.sites
        )
        sequence = f"<PeptideSequence>{psm.peptide}</PeptideSequence>"
        file.write(f'<Peptide id="{form}">{sequence}{phosphates}</Peptide>\n')
    for form, psm in forms.items():
        file.write(
            f'<PeptideEvidence id="e{form}" dBSequence_ref="{psm.proteins[0]}" '
            f'peptide_ref="{form}" isDecoy="{str(psm.is_decoy).lower()}"/>\n'
        )
    file.write("</SequenceCollection><DataCollection><Inputs>\n")
    file.writelines(f'<SpectraData id="{n}" location="run{n}.mzML"/>\n' for n in range(N_RUNS))
    file.write('</Inputs><SpectrumIdentificationList id="list">\n')
    for psm in psms:
        form = psm.modified("p")
        sites = "".join(
            f'<cvParam name="modification probability" value="1:{probability:.4f}:{at}:true"/>'
            for at, probability in psm.probabilities.items()
        )
        file.write(
            f'<SpectrumIdentificationResult id="r{psm.number}" spectrumID="scan={psm.scan}" '
            f'spectraData_ref="{psm.number % N_RUNS}"><SpectrumIdentificationItem rank="1" '
            f'peptide_ref="{form}" chargeState="2"><PeptideEvidenceRef '
            f'peptideEvidence_ref="e{form}"/><cvParam name="Comet:xcorr" value="{psm.score:.4f}"/>'
            f"{sites}</SpectrumIdentificationItem></SpectrumIdentificationResult>\n"
        )
    file.write("</SpectrumIdentificationList></DataCollection></MzIdentML>\n")


def write_pepxml(psms: list[Psm], file: TextIO) -> None:
    file.write('<msms_pipeline_analysis><msms_run_summary><search_summary search_engine="Comet"/>')
    for psm in psms:
        masses = {at: RESIDUE_MASSES[psm.peptide[at - 1]] + 79.9663 for at in psm.sites}
        phosphates = "".join(
            f'<mod_aminoacid_mass position="{at}" mass="{mass:.4f}"/>'
            for at, mass in masses.items()
        )
        file.write(
            f'<spectrum_query spectrum="{psm.run}.{psm.scan}.{psm.scan}.2" assumed_charge="2" '
            f'start_scan="{psm.scan}"><search_result><search_hit hit_rank="1" '
            f'peptide="{psm.peptide}" protein="{psm.proteins[0]}">'
            f"<modification_info>{phosphates}</modification_info>"
            f'<search_score name="xcorr" value="{psm.score:.4f}"/><analysis_result>'
            f'<ptmprophet_result ptm="STY:79.9663" ptm_peptide="{psm.localized("({:.3f})")}"/>'
            "</analysis_result></search_hit></search_result></spectrum_query>\n"
        )
    file.write("</msms_run_summary></msms_pipeline_analysis>\n")
