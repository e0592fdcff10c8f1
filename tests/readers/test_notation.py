import random

import pyarrow as pa
import pytest
from pyteomics import proforma

from lmphos.errors import InputError


@pytest.fixture
def parse(read):
    return lambda *written: read(pa.table({"peptidoform": written}))


SPELLINGS = """AS[Phospho]TK AS[phospho]TK AS[UNIMOD:21]TK AS[U:Phospho]TK AS[MOD:00046]TK
AS[MOD:00696]TK AS[+79.966]TK AS[+79.97]TK AS[+80]TK AS[79.9663]TK AS[167]TK AS[166.9984]TK
AS[167.00]TK AS[+79.96]TK AS[Obs:+79.98]TK AS[Formula:HPO3]TK AS[Phospho|INFO:x]TK _AS(ph)TK_
AS(UniMod:21)TK AS(UniMod:21)TK2 AS(Phospho)TK .AS(Phospho)TK. K.AS[79.97]TK.R -.AS[79.97]TK2.-
[K].AS[Phospho]TK.[RG] ApSTK _ApSTK_ AS+79.966TK AS[Phospho]TK/2 as[phospho]tk AS(+79.97)TK
<13C>AS[Phospho]TK AS[O-phospho-L-serine]TK AS[79,9663]TK""".split()  # noqa: SIM905
SPELLINGS += ["_AS(Phospho (STY))TK_", "_AS[Phospho (STY)]TK_.3", " AS[Phospho]TK\u00a0"]


def test_every_spelling_of_a_phosphate_gives_one_result(parse):
    found = parse(*SPELLINGS)
    assert dict(zip(SPELLINGS, found["peptidoform"], strict=True)) == dict.fromkeys(
        SPELLINGS, "AS[Phospho]TK"
    )
    assert found.assigned == [[2]] * len(SPELLINGS)
    assert set(found["peptide"]) == {"ASTK"}


@pytest.mark.parametrize(
    "tag", ["+79.957", "+79.9568", "+79.96", "243.0201", "Sulfo", "UNIMOD:40", "UNIMOD:210", "-80"]
)
def test_what_is_no_phosphate(parse, tag):
    assert parse(f"AY[{tag}]K", "AS[PhosphoDecoy]K")["n_phosphates"] == [0, 0]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("_(ac)SM(ox)T(ph)K_", "[Acetyl]-SM[Oxidation]T[Phospho]K"),
        ("_(Acetyl (Protein N-term))SM(Oxidation (M))K_", "[Acetyl]-SM[Oxidation]K"),
        ("n[43]SM[147]Y[243]Kc[16]", "[+42]-SM[+16]Y[Phospho]K-[+16]"),
        ("n[229.1629]C[57.0215]C[160.0307]K", "[+229.1629]-C[+57.0215]C[+57.0215]K"),
        (".(Acetyl)SK(Label:13C(6)).(Amidated)", "[Acetyl]-SK[Label:13C(6)]-[Amidated]"),
        ("[+42.01]-S[+229.16][+79.97]K-[-0.98]", "[+42.01]-S[Phospho][+229.16]K-[-0.98]"),
        ("+42.011SK-17.03", "[+42.011]-SK[-17.03]"),
        ("[Phospho][Phospho]?STYK", "[Phospho]^2?STYK"),
    ],
)
def test_other_modifications_keep_their_place(parse, written, expected):
    assert parse(written)["peptidoform"] == [expected]


def test_groups_keep_their_probabilities_and_their_text(parse):
    written = [
        "AS[Phospho#g1(0.6)]T[#g1(0.4)]YK",
        "[Acetyl]-S[#a(0.1)]S[Phospho#a(0.7)][#b(0.2)]S[#a(0.2)][Phospho#b(0.8)]K",
        "S[Phospho]T[Phospho#g1(0.5)]Y[#g1(0.5)]",
    ]
    found = parse(*written, "AS[#1(0.3)]T[UNIMOD:21#1(0.7)]M[Oxidation#2(0.9)]M[#2(0.1)]")
    assert found["peptidoform"] == [*written, "AST[Phospho]M[Oxidation]M"]
    assert found.probabilities == [
        {2: 0.6, 3: 0.4},
        {1: 0.1, 2: 0.9, 3: 1.0},
        {2: 0.5, 3: 0.5},
        {2: 0.3, 3: 0.7},
    ]
    assert found.assigned == [[2], [2, 3], [1, 2], [3]]
    assert found["n_phosphates"] == [1, 2, 2, 1]


def test_each_named_member_of_a_group_is_a_phosphate(parse):
    found = parse("AS[Phospho#g(0.9)]T[#g(0.2)]S[Phospho#g(0.9)]K")
    assert (found["n_phosphates"], found.assigned) == ([2], [[2, 4]])
    assert found.probabilities == [{2: 0.9, 3: 0.2, 4: 0.9}]


@pytest.mark.parametrize(
    ("written", "offsets", "n"),
    [
        ("AS[Phospho#g1]T[#g1]YK", [2, 3], 1),
        ("A(ST)[Phospho]YK", [2, 3], 1),
        ("[Phospho]?ASTYK", [2, 3, 4], 1),
        ("[Phospho]^2?ASTYK", [2, 3, 4], 2),
        ("{Phospho}ASTYK", [2, 3, 4], 1),
    ],
)
def test_places_with_no_numbers_stay_open(parse, written, offsets, n):
    found = parse(written)
    assert [c["offset"] for c in found["candidates"][0]] == offsets
    assert (found.assigned, found.probabilities) == ([[]], [{}])
    assert (found["n_phosphates"], found["localization_kind"]) == ([n], ["alternatives"])


def test_phosphate_on_another_residue_is_counted_and_is_no_site(parse):
    found = parse("AH[Phospho]SK", "[Phospho]-SK", "AH[Phospho]S[Phospho]K")
    assert found["n_phosphates"] == [0, 0, 1]
    assert found.file.notes["phosphate_on_another_residue"] == 3


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("AS[PhosphoTK", "brackets"),
        ("AS]Phospho[TK", "brackets"),
        ("AsTK", "capitals"),
        ("AS#TK", "capitals"),
        ("ASTS80", "capitals"),
        ("AS(0.6)T(0.4)K", "probabilities"),
        ("AS[#g1(0.6)]T[#g1(0.4)]K", "names no modification"),
        ("AS[Phospho#g1(60)]T[#g1(40)]K", "from 0 to 1"),
        ("S[Phospho#g(0.9)]T[#g(0.9)]Y[#g(0.2)]", "add up to more"),
        pytest.param("A" * 1001, "over 1,000 residues", id="long"),
        pytest.param("[Phospho]^99" * 11 + "?SK", "over 1,000 modifications", id="crowded"),
        pytest.param("(ST)" + "[Phospho]" * 11, "cannot read", id="crowded range"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_row(parse, written, cause):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        parse("ASTK", written)


def test_random_peptides_agree_with_pyteomics(parse):
    rng, written = random.Random(0), []
    for _ in range(300):
        tags = ["", "", "", "[Phospho]", "[+15.995]", "[Phospho][+1.5]"]
        body = "".join(rng.choice("ASTYKM") + rng.choice(tags) for _ in range(rng.randint(1, 12)))
        written.append(rng.choice(["", "[+42.011]-"]) + body + rng.choice(["", "-[-0.984]"]))
    found = parse(*written)
    assert found["peptidoform"] == written
    for text, peptide, assigned in zip(written, found["peptide"], found.assigned, strict=True):
        # By mass, since pyteomics would look a name up on the network.
        residues, _ = proforma.parse(text.replace("Phospho", "+80"))
        assert peptide == "".join(letter for letter, _ in residues)
        assert assigned == [
            at
            for at, (letter, tags) in enumerate(residues, start=1)
            if letter in "STY" and any(tag.value == 80 for tag in tags or [])
        ]


def test_damaged_peptides_read_or_are_refused(parse):
    rng, n_read = random.Random(1), 0
    for _ in range(150):
        text = list(rng.choice([*SPELLINGS, "S[Phospho#g(0.6)]T[#g(0.4)]", "A(ST)[+80]K"]))
        text[rng.randrange(len(text))] = rng.choice([*"[](){}#?^.-_|/ nS1é", ""])
        try:
            found = parse("".join(text))
        except InputError:
            continue
        n_read += 1
        assert all(found["peptide"][0][at - 1] in "STY" for at in found.assigned[0])
    assert n_read > 20


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "  "])
def test_any_space_in_a_name_is_a_space(read, space):
    found = read(pa.table({"peptidoform": [f"_AS(Phospho{space}(STY))K_"]}))
    assert found["peptidoform"] == ["AS[Phospho]K"]
