"""The commands that `benchmarks.scale` times, each as a function of its input's size."""

import random
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.inputs import human_proteins, n_residues, write_fasta
from benchmarks.made_up_psms import made_up_psms
from benchmarks.measure import DATA, LMPHOS, measure
from benchmarks.result_files import FORMATS, SITE_TABLES, write_results
from benchmarks.simulated_study import proforma
from lmphos.proteins.protein import Protein

Command = list[str | Path]
N_HUMAN, N_PSMS = 20_416, 50_000


class Case(NamedTuple):
    """Files go into the working folder."""

    name: str
    size: int  # the usual one
    unit: str
    command: Callable[[int], Command]


class Shape(NamedTuple):
    """An awkward case at ten times its size, and an ordinary input of as many residues or rows."""

    case: Case
    ordinary: Callable[[int], Command]


def lmphos(*words: str | Path) -> Command:
    return [*LMPHOS, *words]


def made_by(output: str, *words: str | Path) -> str:
    if not Path(output).exists():
        measure(*lmphos(*words))
    return output


def turned(sequence: str, turn: int) -> str:
    """A distinct sequence of the same length and composition."""
    return sequence[7 * turn :] + sequence[: 7 * turn]


@cache
def proteins(count: int) -> list[Protein]:
    """Evenly spaced human proteins. Past their number, they come again, turned."""
    human = human_proteins()
    if count <= N_HUMAN:
        return human[:: N_HUMAN // count][:count]
    turns = range(count // N_HUMAN)
    return [
        Protein(p.name + f"-{n}" * (n > 0), turned(p.sequence, n)) for n in turns for p in human
    ]


@cache
def fasta(count: int) -> Path:
    return write_fasta(Path(f"{count}.fasta"), proteins(count))


def predictions(count: int) -> str:
    return made_by(name := f"{count}.predictions.parquet", "predict", fasta(count), "-o", name)


@cache
def psms(count: int):
    return list(made_up_psms(count))


@cache
def results(format: str, count: int) -> Path:
    return write_results(format, psms(count), Path(f"{count}.{format}.results"))


def predict(model: str, count: int) -> Command:
    if model == "gao2009":
        model = made_by("gao", "train", labels(500), "--model", model, "-o", "gao")
    return lmphos("predict", fasta(count), "--model", model, "-o", f"{count}.{model}.parquet")


def predict_by_default(count: int) -> Command:
    """Later cases take its output."""
    return lmphos("predict", fasta(count), "-o", f"{count}.predictions.parquet")


def with_predictions(verb: str, *sources: str | Path) -> Command:
    stored = "--fasta", fasta(N_HUMAN), "--predictions", predictions(N_HUMAN)
    return lmphos(verb, *sources, *stored, "-o", "out.parquet")


def read(format: str, count: int) -> Command:
    if format in SITE_TABLES:
        return with_predictions("merge", results(format, count))
    return lmphos("read", results(format, count), "-o", "out.parquet")


def read_stored(count: int) -> Command:
    name = made_by(name := f"{count}.psms.parquet", "read", results("maxquant", count), "-o", name)
    return lmphos("read", name, "-o", "out.tsv")


def on_predictions(verb: str, output: str, count: int) -> Command:
    return lmphos(verb, predictions(count), "--fasta", fasta(count), "-o", output)


def run(count: int) -> Command:
    return lmphos("run", results("pin", count), "--fasta", fasta(N_HUMAN), "--outdir", "run")


def read_in_python(count: int) -> Command:
    code = "import sys, lmphos; lmphos.read(sys.argv[1])"
    return [sys.executable, "-c", code, results("maxquant", count)]


@cache
def labels(count: int) -> Path:
    table = pd.read_parquet(DATA / "sites" / "human.parquet").sample(count, random_state=0)
    table.to_parquet(path := Path(f"{count}.labels.parquet"))
    return path


def train(model: str, count: int) -> Command:
    epochs = [] if model == "gao2009" else ["--epochs", "1"]
    return lmphos("train", labels(count), "--model", model, *epochs, "-o", f"{model}-{count}")


def short_records(count: int) -> Command:
    text, rng = "".join(protein.sequence for protein in proteins(N_HUMAN)), random.Random(0)
    starts = (rng.randrange(len(text) - 12) for _ in range(count))
    records = (Protein(f"peptide{n}", text[at : at + 12]) for n, at in enumerate(starts))
    return lmphos("predict", write_fasta(Path("shape.fasta"), records), "-o", "out.parquet")


def one_protein(length: int) -> Command:
    text = "".join(protein.sequence for protein in proteins(N_HUMAN))[:length]
    path = write_fasta(Path("shape.fasta"), [Protein("long", text)])
    return lmphos("predict", path, "-o", "out.parquet")


def ordinary_residues(count: int) -> Command:
    share = count / n_residues(proteins(N_HUMAN))
    if share > 1:
        more = proteins(2 * N_HUMAN)[: round(share * N_HUMAN)]
        return lmphos("predict", write_fasta(Path("plain.fasta"), more), "-o", "out.parquet")
    return predict("compact", round(share * N_HUMAN))


def run_on(peptidoforms: list[str], records: list[Protein]) -> Command:
    Path("shape.tsv").write_text("\n".join(["peptidoform", *peptidoforms, ""]))
    path = write_fasta(Path("shape.fasta"), records)
    return lmphos("run", "shape.tsv", "--fasta", path, "--outdir", "run")


def shared_peptide(is_shared: bool, count: int) -> Command:
    """1,000 PSMs. Without sharing, each of the same proteins has a peptide of its own."""
    peptide = "AASATA{}K".format
    rng = random.Random(0)
    tails = ["" if is_shared else "".join(rng.choices("DEFGHLMNQVW", k=8)) for _ in range(count)]
    records = [
        Protein(f"p{n}", f"{protein.sequence[:100]}K{peptide(tail)}")
        for n, (protein, tail) in enumerate(zip(proteins(count), tails, strict=True))
    ]
    seen = tails[:1] * 1000 if is_shared else tails
    return run_on([proforma(peptide(tail), {3: 0.6, 5: 0.4}) for tail in seen], records)


def tied_sites(n_sites: int, n_phosphates: int, count: int) -> Command:
    peptide = "SA" * n_sites + "K"
    tied = proforma(peptide, dict.fromkeys(range(1, 2 * n_sites, 2), n_phosphates / n_sites))
    return run_on([tied] * count, [Protein("p", f"MK{peptide}")])


def many_files(verb: str, n_files: int, psms_in_all: int | None = None) -> Command:
    """Each is a run of its own. By default it has 200 PSMs."""
    chosen = psms(psms_in_all or 200 * n_files)
    paths = [
        write_results("fragpipe", chosen[n::n_files], Path(f"{n}.tsv")) for n in range(n_files)
    ]
    if verb == "read":
        return lmphos("read", *paths, "-o", "out.parquet")
    return with_predictions(verb, *paths)


def evaluate(count: int) -> Command:
    return lmphos("evaluate", labels(count), "--split", "all")


CASES = [
    Case("predict, compact", N_HUMAN, "proteins", predict_by_default),
    Case("predict, esm2", 20, "proteins", partial(predict, "esm2")),
    Case("predict, lmphossite-esm2", 20, "proteins", partial(predict, "lmphossite-esm2")),
    Case("predict, lmphossite", 2, "proteins", partial(predict, "lmphossite")),
    Case("predict, gao2009", 500, "proteins", partial(predict, "gao2009")),
    *(
        Case(f"{'merge' if f in SITE_TABLES else 'read'}, {f}", N_PSMS, "PSMs", partial(read, f))
        for f in FORMATS
    ),
    Case("read, psms.parquet to TSV", N_PSMS, "PSMs", read_stored),
    Case("read, in Python", N_PSMS, "PSMs", read_in_python),
    Case("rescore", N_PSMS, "PSMs", lambda n: with_predictions("rescore", results("pin", n))),
    Case("merge", N_PSMS, "PSMs", lambda n: with_predictions("merge", results("maxquant", n))),
    Case("prioritize", N_HUMAN, "proteins", partial(on_predictions, "prioritize", "out.parquet")),
    Case("report", N_HUMAN, "proteins", partial(on_predictions, "report", "out.html")),
    Case("run", N_PSMS, "PSMs", run),
    Case("train, compact, one epoch", 1000, "proteins", partial(train, "compact")),
    Case("train, gao2009", 1000, "proteins", partial(train, "gao2009")),
    Case("evaluate", 1000, "proteins", evaluate),
]
SHAPES = [
    Shape(
        Case("predict, records of 12 residues", 100_000, "records", short_records),
        lambda count: ordinary_residues(12 * count),
    ),
    Shape(Case("predict, one protein", 10_000, "residues", one_protein), ordinary_residues),
    Shape(
        Case("run, one peptide shared", 500, "proteins", partial(shared_peptide, True)),
        partial(shared_peptide, False),
    ),
    Shape(
        Case("run, 5 phosphates tied on 20 sites", 10_000, "PSMs", partial(tied_sites, 20, 5)),
        partial(tied_sites, 2, 1),
    ),
    *(
        Shape(
            Case(f"{verb}, files of 200 PSMs", 50, "files", partial(many_files, verb)),
            lambda n_files, verb=verb: many_files(verb, 1, 200 * n_files),
        )
        for verb in ("read", "rescore", "merge")
    ),
]
