import bz2
import gzip
import io
import lzma
import random
import sys

import pandas as pd
import pytest

from lmphos import InputError
from lmphos.proteins import fasta
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import load_proteome

CLEAN = ">a first\nMKSPT\nYEL\n>b\nS\n"
EXPECTED = [Protein("a", "MKSPTYEL", "first"), Protein("b", "S")]


@pytest.fixture
def load(tmp_path):
    def from_content(content):
        path = tmp_path / "proteins.fasta"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_proteome(path)

    return from_content


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace(">b", "\ufeff>b"),
        CLEAN.lower(),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("YEL", "Y EL*").rstrip(),
        ";a comment\n" + CLEAN.replace(">a ", "> a\t"),
        gzip.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
    ],
)
def test_files_as_people_save_them_read_alike(load, content):
    assert load(content).proteins == EXPECTED


def test_compressed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert load_proteome("-").proteins == EXPECTED


@pytest.mark.parametrize(
    "source",
    [
        CLEAN,
        {"a first": "mksptyel*", "b": "S"},
        iter([("a first", "MKSPTYEL"), ("b", "S")]),
        pd.DataFrame({"protein": ["a first", "b"], "sequence": ["MKSPTYEL", "S"]}),
    ],
)
def test_proteins_in_memory(source):
    assert load_proteome(source).proteins == EXPECTED


@pytest.mark.parametrize("source", [["MKS"], {"a": None}, {"a": "MK1S"}, {}])
def test_bad_proteins_in_memory(source):
    with pytest.raises(InputError):
        load_proteome(source)


def test_unicode_text(load):
    assert load(CLEAN.encode("utf-16")).proteins == EXPECTED


def test_rare_letters_and_inner_stops_keep_their_place(load):
    proteome = load(">a\nXUOBZJ*S\n")
    assert proteome.proteins[0].sequence == "XUOBZJXS"
    assert proteome.origin["records with an inner '*', read as X"] == 1


def test_dropped_records_are_counted(load):
    proteome = load(CLEAN + ">empty\n" + CLEAN)
    assert proteome.proteins == EXPECTED
    assert proteome.origin["exact repeats of a record, kept once"] == 2
    assert proteome.origin["records with no sequence, left out"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + ">a\nMKT\n", "line 6: 'a' already names a different sequence"),
        ("", "line 1: the file is empty"),
        ("\n\nprotein,sequence\n", "line 3: not FASTA"),
        (">gene\nATGGCGTACGTTAGC\n", "line 1: this is DNA"),
        (">rna\naugcgguacnnuagc\n", "line 1: this is DNA or RNA"),
        (">a\nMK\nS-T\n", "line 3: '-' is not an amino acid"),
        (">a\nMKS>b\nMKT\n", "line 2: '>' is not an amino acid"),
        (">a\nMKé\n", "line 2: 'é' is not an amino acid"),
        (">\nMKS\n", "line 1: the header has no name"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        (lzma.compress(CLEAN.encode())[:-9], "cannot read"),
        (bz2.compress(CLEAN.encode())[:-9], "cannot read"),
    ],
)
def test_faults_name_the_file_line_and_cause(load, content, message):
    with pytest.raises(InputError, match=r"proteins\.fasta") as refusal:
        load(content)
    assert message in str(refusal.value)


@pytest.mark.parametrize("sequence", ["T", "AAAATAAAA", "GATTAGA", "CATSANDGATE"])
def test_peptides_of_dna_letters_are_proteins(load, sequence):
    assert load(f">a\n{sequence}\n").proteins[0].sequence == sequence


def test_limits(load):
    assert len(load(">a\n" + "S" * fasta.MAX_RESIDUES + "*\n").proteins[0].sequence) == 1_000_000
    with pytest.raises(InputError, match="limit of 1,000,000 residues"):
        load(">a\n" + "S" * (fasta.MAX_RESIDUES + 1))
    with pytest.raises(InputError, match="this is DNA"):
        load(">chr1\n" + "N" * 10_000 + "\n" + "ACGT" * 300_000)
    with pytest.raises(InputError, match="line 1: over 2,000,000 characters"):
        load(">" + "a" * fasta.MAX_LINE_CHARACTERS + "\nS\n")


@pytest.mark.parametrize(
    ("header", "accession", "gene"),
    [
        ("sp|P04637|P53_HUMAN p53 OS=Homo sapiens OX=9606 GN=TP53 PE=1", "P04637", "TP53"),
        ("tr|A0A024R161-2|A0A024R161_HUMAN x GN=two words", "A0A024R161-2", "two words"),
        ("sp|P04637|P53_HUMAN", "P04637", None),
        ("rev_sp|P04637|P53_HUMAN GN=TP53", "rev_sp|P04637|P53_HUMAN", None),
        ("NP_000537.3 cellular tumor antigen p53 [Homo sapiens]", "NP_000537.3", None),
        ("ENSP00000269305.4 pep gene_symbol:TP53", "ENSP00000269305.4", None),
        ("AT1G01010.1 | Symbols: NAC001 | chr1", "AT1G01010.1", None),
    ],
)
def test_headers(load, header, accession, gene):
    (protein,) = load(f">{header}\nMKS\n").proteins
    assert (protein.name, protein.accession, protein.gene) == (header.split()[0], accession, gene)


@pytest.mark.parametrize("seed", range(20))
def test_any_wrapping_reads_back(load, random_proteins, seed):
    rng = random.Random(seed)
    proteins = random_proteins(8, seed)
    lines = []
    for name, sequence in proteins.items():
        width = rng.randint(1, 80)
        written = rng.choice([sequence, sequence.lower()]) + rng.choice(["", "*"])
        lines += [f">{name}", *(written[i : i + width] for i in range(0, len(written), width))]
    text = "".join(line + rng.choice(["\n", "\r\n", " \n", "\n\n"]) for line in lines)
    assert {p.name: p.sequence for p in load(text).proteins} == proteins


def test_damaged_bytes_give_proteins_or_a_clear_error(load):
    rng = random.Random(0)
    for _ in range(300):
        data = bytearray(rng.choice([CLEAN.encode(), gzip.compress(CLEAN.encode(), mtime=0)]))
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            proteins = load(bytes(data)).proteins
        except InputError:
            continue
        assert all(p.sequence.isascii() and p.sequence.isalpha() for p in proteins)


def test_a_name_past_the_limit(load):
    with pytest.raises(InputError, match="line 1: the name is over 10,000 characters"):
        load(">" + "a" * (fasta.MAX_NAME_CHARACTERS + 1) + "\nS\n")


@pytest.mark.parametrize("seed", range(20))
def test_repeats_and_clashes_are_those_that_a_dictionary_finds(seed):
    rng, first, clash = random.Random(seed), {}, None
    names = rng.choices("abcdefgh", k=12)
    pairs = [(n, rng.choices([f"MS{n}", "", "MT"], [20, 4, 1])[0]) for n in names]
    for number, (name, sequence) in enumerate(pairs, start=1):
        if sequence and first.setdefault(name, sequence.upper()) != sequence.upper():
            clash = clash or f"record {number}: '{name}' already names"
    if clash:
        with pytest.raises(InputError, match=clash):
            load_proteome(pairs)
    else:
        assert load_proteome(pairs).proteins == [Protein(*pair) for pair in first.items()]
