"""Past a limit the refusal is quick: each runs under a cap on memory and processor time."""

import gzip
import resource
import subprocess
import sys

import pytest

from benchmarks.simulated_study import made_up_predictions
from lmphos.files.writing import write_table

MEGABYTE = 2**20
ENDLESS = 20_000  # megabytes, once unpacked


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (4000 * MEGABYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def refusal(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "lmphos", *arguments, "-o", "out.parquet"],
        cwd=folder,
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert not (folder / "out.parquet").exists()
    return done.stderr


LAUGHS = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("verb", "start", "repeated", "message"),
    [
        ("predict", ">a\n", "MKSPTYEL\n", "limit of 1,000,000 residues"),
        ("predict", ">a\n", "MKSPTYEL", "limit of 1,000,000 residues"),
        ("predict", ">", "name", "over 2,000,000 characters"),
        ("read", "peptidoform\n", "PEPTIDE", "over 8,000,000 characters"),
        ("read", "MTD\tmzTab-version\t1.0.0\nMTD\ttitle\t", "text", "over 8,000,000 characters"),
        ("read", "peptidoform\n", "PEPTIDE" * 200 + "\n", "over 1,000 residues"),
        ("read", "peptidoform\n", "S" + "[+1]" * 2000 + "\n", "over 1,000 modifications"),
        ("read", "<MzIdentML>\n<Peptide><PeptideSequence>", "PEPTIDE\n", "not well-formed"),
        (
            "read",
            f'<!DOCTYPE a [<!ENTITY a0 "S">{LAUGHS}]>\n<MzIdentML>\n',
            '<Peptide id="&a9;"/>\n',
            "XML",
        ),
    ],
    ids=range(9),
)
def test_an_endless_file(tmp_path, verb, start, repeated, message):
    block = gzip.compress(repeated.encode() * (MEGABYTE // len(repeated)))
    (tmp_path / "in.gz").write_bytes(gzip.compress(start.encode()) + block * ENDLESS)
    assert message in refusal(tmp_path, verb, "in.gz")


@pytest.mark.parametrize(
    ("peptides", "length", "message"),
    [
        (["S[Phospho]" + "S" * 500], 501, "over the limit of 500"),
        (["S[Phospho]" + "S" * n for n in range(500)], 1_000_000, "more than 20,000,000 places"),
        (["S[Phospho]" + "S" * 499], 100_000, "over 40,000,000 times"),
    ],
    ids=["sites of a peptide", "places", "sites at all places"],
)
def test_too_many_placements(tmp_path, peptides, length, message):
    (tmp_path / "in.tsv").write_text("\n".join(["peptidoform", *peptides, ""]))
    (tmp_path / "in.fasta").write_text(">a\n" + "S" * length)
    write_table(made_up_predictions({"a": "S" * length}), tmp_path / "p.parquet")
    arguments = "in.tsv", "--fasta", "in.fasta", "--predictions", "p.parquet"
    assert message in refusal(tmp_path, "merge", *arguments)
