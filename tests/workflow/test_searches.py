"""The FDR belongs to a search, however its rows are dealt into files."""

import json
import random

import pandas as pd
import pytest

import lmphos
from tests.made_up_search import search, world, write_pin

KEY = ["spectrum", "peptidoform"]


def accepted(psms):
    return sorted(psms[psms.accepted][KEY].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def pin(tmp_path_factory):
    """Its scores tie, and some spectra have two hits."""
    rows = search(900, 500)
    path = tmp_path_factory.mktemp("search") / "whole.pin"
    table = pd.read_csv(write_pin(rows.assign(xcorr=rows.xcorr.round(1)), path), sep="\t")
    table["ScanNr"] %= 1700
    table.insert(3, "ExpMass", table.ScanNr + 800.25)
    table.to_csv(path, sep="\t", index=False)
    return path


def as_generic(pin, prefix="decoy_"):
    rows = pd.read_csv(pin, sep="\t")
    return pd.DataFrame(
        {
            "peptidoform": rows.Peptide.str[2:-2],
            "spectrum": rows.ScanNr,
            "proteins": rows.Proteins.str.replace("decoy_", prefix),
            "retention_time": rows.ScanNr / 2,
            "score": rows.xcorr,
        }
    )


def dealt(whole, folder, seed):
    """Shuffled, cut in pieces of any size, in any order, and some of them twice."""
    rng = random.Random(seed)
    header, *lines = whole.read_text().splitlines(keepends=True)
    rng.shuffle(lines)
    cuts = sorted(rng.sample(range(1, len(lines)), rng.choice([0, 1, 4, 30])))
    paths = []
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        paths.append(folder / f"part{rng.getrandbits(40)}{whole.suffix}")
        paths[-1].write_text("".join([header, *lines[start:end]]))
    paths += rng.choices(paths, k=2)
    return rng.sample(paths, len(paths))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("format", ["pin", "generic", "generic with runs", "q-values"])
def test_no_dealing_of_the_rows_changes_an_accepted_psm(pin, tmp_path, format, seed):
    whole = pin
    if format != "pin":
        table, whole = as_generic(pin), tmp_path / "whole.tsv"
        if format == "generic with runs":
            table["run"] = [f"run{number % 3}" for number in range(len(table))]
            del table["retention_time"]
        if format == "q-values":
            table["q_value"] = 10 ** -table.score.clip(0)
        table.to_csv(whole, sep="\t", index=False)
    expected = accepted(lmphos.read(whole))
    assert len(expected) > 200
    assert accepted(lmphos.read(dealt(whole, tmp_path, seed))) == expected


@pytest.mark.parametrize("seed", range(2))
def test_nor_does_it_after_rescoring(pin, tmp_path, seed):
    options = {"fasta": world().targets, "predictions": world().predictions}
    expected = accepted(lmphos.rescore(pin, **options))
    assert accepted(lmphos.rescore(dealt(pin, tmp_path, seed), **options)) == expected


def test_targets_and_decoys_in_two_files_are_one_search(pin, tmp_path):
    rows, paths = pd.read_csv(pin, sep="\t"), [tmp_path / "decoys.pin", tmp_path / "targets.pin"]
    for path, (_, part) in zip(paths, rows.groupby("Label"), strict=True):
        part.to_csv(path, sep="\t", index=False)
    psms = lmphos.read(paths, summary=tmp_path / "summary.json")
    assert accepted(psms) == accepted(lmphos.read(pin))
    (found,) = json.loads((tmp_path / "summary.json").read_text())["searches"]
    assert found["files"] == ["decoys.pin", "targets.pin"]
    assert "target-decoy competition on 'xcorr'" in found["rule"]
    with pytest.raises(lmphos.InputError, match=r"--decoy-prefix.*--filtered"):
        lmphos.read(paths[1])


def test_decoys_with_no_usual_mark(pin):
    table, expected = as_generic(pin, "Shuf7_"), accepted(lmphos.read(as_generic(pin)))
    with pytest.raises(lmphos.InputError, match=r"--decoy-prefix \(it may be Shuf7_\)"):
        lmphos.read(table)
    assert accepted(lmphos.read(table, decoy_prefix="Shuf7_")) == expected
    twins = {f"Shuf7_{name}": sequence[::-1] for name, sequence in world().targets.items()}
    assert accepted(lmphos.read(table, fasta=world().targets | twins)) == expected


@pytest.mark.parametrize(
    ("flags", "prefix", "message"),
    [(False, None, "conflict"), (None, "Shuf7_", "fits no protein"), (None, "P1", "conflicts")],
)
def test_sources_of_decoys_that_conflict_are_refused(pin, flags, prefix, message):
    table = as_generic(pin)
    if flags is not None:
        table["is_decoy"] = flags
    with pytest.raises(lmphos.InputError, match=message):
        lmphos.read(table, decoy_prefix=prefix)


def test_a_run_whose_decoys_were_left_out_is_refused(pin):
    table = as_generic(pin).assign(run="a")
    targets = table[~table.proteins.str.startswith("decoy_")].assign(run="b")
    with pytest.raises(lmphos.InputError, match="run b has 1,400 targets and no decoy"):
        lmphos.read([table, targets])
