import itertools
import random
import string

import pytest

from lmphos.errors import InputError
from lmphos.proteins.organism import VOTERS, choose_organism
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import load_proteome

HUMAN = "sp|P04264|K2C1_HUMAN Keratin OS=Homo sapiens OX=9606 GN=KRT1 PE=1 SV=6"
PLANT = "sp|O03042|RBL_ARATH Rubisco OS=Arabidopsis thaliana OX=3702 GN=rbcL PE=1 SV=1"
YEAST = "sp|P00330|ADH1_YEAST OS=Saccharomyces cerevisiae (strain ATCC 204508 / S288c) OX=559292"
BACTERIUM = "sp|P00722|BGAL_ECOLI Beta-galactosidase OS=Escherichia coli (strain K12) OX=83333"


def protein(header):
    name, _, description = header.partition(" ")
    return Protein(name, "MSTY", description)


def choose(*headers):
    return choose_organism(map(protein, headers))


@pytest.mark.parametrize(
    ("header", "organism"),
    [
        (HUMAN, "human"),
        (PLANT, "plant"),
        (YEAST, "yeast"),
        ("p OX=7227", "human"),
        ("p OX=39947 GN=x", "plant"),
        ("p OX=284812", "yeast"),
        ("p OS=Danio rerio GN=tp53", "human"),
        ("p OS=Oryza sativa subsp. japonica", "plant"),
        ("p os=zea mays", "plant"),
        ("p OS=Chlamydomonas reinhardtii PE=3", "plant"),
        ("p OS=Vigna aconitifolia", "plant"),
        ("p OS=Populus tremula", "plant"),
        ("p OS=Sitophilus zeamais", "human"),
        ("p OS=Neurospora crassa (strain ATCC 24698)", "yeast"),
        ("p OS=Morus alba", "plant"),
        ("p OS=Morus bassanus", "human"),
        ("p OS=Bacillus rossius", "human"),
        ("p OS=Novogenus novus OX=4577", "plant"),
        ("p OS=Zea mays OX=999999999", "plant"),
        ("UniRef90_A Kinase n=2 Tax=Triticum aestivum TaxID=4565 RepID=A_WHEAT", "plant"),
        (r"nxp:A \PName=Kinase \TaxName=Zea mays \Length=4", "plant"),
        ("NP_1.1 superoxide dismutase [Cu-Zn] [Solanum lycopersicum]", "plant"),
        ("XP_1.1 kinase [[Candida] auris]", "yeast"),
        ("XP_1.1 kinase [organism=Glycine max] [GeneID=1]", "plant"),
        ("gi|1|ref|NP_1.1| kinase [Saccharomyces cerevisiae S288C]", "yeast"),
        ("sp|P1|KIN_MOUSE", "human"),
        ("tr|A0A1|A0A1_MAIZE", "plant"),
        ("CDC2_SCHPO", "yeast"),
        ("AT1G01010.1 | Symbols: NAC001 | chr1:3760-5630", "plant"),
        ("atcg00490.1", "plant"),
        ("LOC_Os01g01010.1", "plant"),
        ("YAL001C TFC3", "yeast"),
        ("YBR056W-A", "yeast"),
        ("Q0045 COX1 SGDID:S000007260, Chr Mito", "yeast"),
        ("SPAC1002.01:pep", "yeast"),
        ("ENSMUSP00000000001.4 pep [Source:MGI Symbol;Acc:MGI:95773]", "human"),
        ("p OS=Severe acute respiratory syndrome coronavirus 2 OX=2697049", "human"),
        ("NP_1.1 coat protein [Tobacco mosaic virus]", "plant"),
    ],
)
def test_a_header_names_its_organism(header, organism):
    chosen, reason = choose(header)
    assert chosen == organism
    assert reason.startswith("1 of 1 records")


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (BACTERIUM, "bacteria, such as 'Escherichia coli"),
        ("p OX=562", "bacteria"),
        ("p OS=Bacillus subtilis", "bacteria"),
        ("p OS=Vigna radiata phytoplasma", "bacteria"),
        ("p kinase [Candidatus Pelagibacter ubique]", "bacteria"),
        ("WP_000000001.1 MULTISPECIES: kinase [Enterobacteriaceae]", "bacteria"),
        ("sp|P1|PKNB_MYCTU", "bacteria"),
        ("p OS=Haloferax volcanii", "archaea"),
        ("p OS=Plasmodium falciparum (isolate 3D7) OX=36329", "protists"),
        ("p kinase [Phytophthora infestans T30-4]", "protists"),
        ("p OS=Enterobacteria phage T4 OX=10665", "viruses"),
        ("p OS=Zea mays made-up virus 7", "viruses"),
        ("p OS=Novogenus novus", "does not know, such as 'Novogenus novus'"),
        ("p OX=999999999", "does not know"),
    ],
)
def test_a_distant_or_unknown_organism_asks_for_the_option(header, named):
    with pytest.raises(InputError, match=f"{named}.*--organism"):
        choose(header, header, HUMAN)


@pytest.mark.parametrize(
    "header",
    [
        "protein_1",
        "sp|P1|MADE_UP",
        "p Superoxide dismutase [Cu-Zn]",
        "p Pyruvate dehydrogenase [ubiquinone]",
        "p OS=synthetic construct OX=32630",
        "CAT1G01010",
    ],
)
def test_no_hint_means_human(header):
    assert choose(header) == ("human", "the default: no header names an organism")


def test_a_leading_block_of_contaminants_is_outvoted():
    organism, reason = choose(*[HUMAN] * 400, *[PLANT] * 600)
    assert organism == "plant"
    assert reason == "600 of 1,000 records read are from plants, such as 'Arabidopsis thaliana'"


@pytest.mark.parametrize("stray", [YEAST, BACTERIUM])
def test_a_few_hints_among_unnamed_records_do_not_decide(stray):
    organism, reason = choose(*[stray] * 3, *["TRINITY_DN1_c0_g1"] * 97)
    assert organism == "human"
    assert "only 3 of 100" in reason


@pytest.mark.parametrize("mark", ["rev_", "DECOY_", "XXX_", "##REV##", "CON__", "contam_", "Cont_"])
def test_decoys_and_marked_contaminants_do_not_vote(mark):
    assert choose(*[mark + HUMAN] * (VOTERS + 1), YEAST)[0] == "yeast"


def test_a_tie_does_not_depend_on_the_order():
    for headers in itertools.permutations([PLANT, YEAST, BACTERIUM]):
        assert choose(*headers)[0] == "plant"


def test_only_the_first_records_are_read():
    records = iter([protein("AT1G01010.1")] * (VOTERS + 7))
    assert choose_organism(records)[0] == "plant"
    assert len(list(records)) == 7


def test_any_header_gives_a_choice_or_one_line():
    generator = random.Random(0)
    pieces = ["OS=", "OX=", "[", "]", "(", " ", "\t", "|", "_", "Zea mays", "9" * 30, "é", "x", "'"]
    for _ in range(500):
        header = "p " + "".join(generator.choices([*pieces, *string.digits], k=8))
        try:
            outcome = choose(header)[1]
        except InputError as error:
            outcome = str(error)
        assert outcome.isprintable()


@pytest.mark.parametrize(
    ("name", "organism"),
    [("pd_fasta", "yeast"), ("prolfqua_FP_combined_STY", "human"), ("spectronaut_fasta", "human")],
)
def test_real_search_databases(shared_data, name, organism):
    proteome = load_proteome(shared_data / "ms" / "fasta" / f"{name}.fasta")
    chosen, reason = choose_organism(proteome.proteins)
    assert chosen == organism
    assert "default" not in reason
