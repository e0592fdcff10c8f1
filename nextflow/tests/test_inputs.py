"""The sample sheet and the parameters."""

import json

import pytest

ROWS = [["a", "one.txt"], ["b", "Phospho (STY)Sites [2], new.txt"]]
CLEAN = 'study,results\na,one.txt\nb,"Phospho (STY)Sites [2], new.txt"\n'
AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",\r\n",
    "tabs": "study\tresults\na\tone.txt\nb\tPhospho (STY)Sites [2], new.txt",
    "semicolons": "Study;Results\na;one.txt\nb;Phospho (STY)Sites [2], new.txt\n",
    "title": "My studies, 2024\n\n" + CLEAN.replace("\na,", "\n\n a , "),
    "r": '"","results","study"\n"1","one.txt","a"\n"2","Phospho (STY)Sites [2], new.txt","b"\n',
}
BAD = {
    "empty": ("", "no header with the columns study and results"),
    "columns": ("sample,file\na,one.txt", "no header with the columns study and results"),
    "repeated_column": ("study,results,results\na,one.txt,one.txt", "a column is named twice"),
    "no_rows": ("study,results\n", "has no rows"),
    "no_study": ("study,results\n,one.txt", "line 2: the study cell is empty"),
    "no_result": ("study,results\na", "line 2: the results cell is empty"),
    "two_files": ("study,results\na,one.txt,one.txt", "line 2: more cells than columns"),
    "name": ("study,results\n../a,one.txt", "line 2: a study's name takes letters"),
    "missing": ("study,results\n\na,two.txt", "line 3: no such file: two.txt"),
    "twice": ("study,results\na,one.txt\na,./one.txt", "line 3: ./one.txt is listed twice"),
    "case": ("study,results\na,one.txt\nA,one.txt", "differ only in letter case"),
    "dollar": ("study,results\na,$x.txt", "cannot stage"),
    "pattern": ("study,results\na,[o]ne.txt", "stage another file"),
    "two_places": ("study,results\na,both.txt", "both beside the sheet and in the launch folder"),
}


@pytest.fixture(scope="module")
def outcomes(make_launcher, pipeline):
    launcher = make_launcher()
    sheets, answers = launcher.folder / "sheets", launcher.folder / "outcomes.json"
    sheets.mkdir()
    for name in (ROWS[0][1], ROWS[1][1], "$x.txt", "[o]ne.txt", "both.txt", "../both.txt"):
        (sheets / name).touch()
    for name, text in (AS_PEOPLE_SAVE_IT | {name: text for name, (text, _) in BAD.items()}).items():
        (sheets / f"{name}.sheet").write_bytes(text.encode())
    script = pipeline / "tests" / "read_sheets.nf"
    run = launcher.run("--sheets", sheets, "--outcomes", answers, script=script)
    assert run.status == 0, run.output
    return json.loads(answers.read_text())


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_sheets_as_people_save_them(outcomes, name):
    assert outcomes[name] == ROWS


@pytest.mark.parametrize("name", BAD)
def test_a_bad_sheet_gets_its_cause_named(outcomes, name):
    assert BAD[name][1] in outcomes[name]


def test_a_fault_in_the_last_row_stops_the_run_before_any_task(launcher, examples):
    sheet = launcher.folder / "sheet.csv"
    sheet.write_text(f"study,results\na,{examples / 'made_up_search.mzTab'}\nb,absent.mzTab\n")
    run = launcher.run("-profile", "test", "--input", sheet)
    assert run.status != 0
    assert "sheet.csv, line 3: no such file: absent.mzTab" in run.output
    assert not list(launcher.folder.glob("work/*/*/.command.run"))


def test_every_bad_parameter_is_named_before_any_task(launcher):
    run = launcher.run(
        *("--fasta", "absent.fasta", "--shard", 4, "--shards", 0, "--fdr", 5),
        *("--organism", "mouse", "--predict_cpus", 1.5, "--outdir"),
    )
    assert run.status != 0
    for fault in (
        "--input is required",
        "--fasta names no file: absent.fasta",
        "--shard is not a parameter",
        "--shards must be at least 1",
        "--fdr must be at most 1",
        "--organism must be one of human, plant, yeast",
        "--predict_cpus must be a whole number",
        "--outdir needs a value",
    ):
        assert fault in run.output
    assert not list(launcher.folder.glob("work/*/*/.command.run"))


def test_help_lists_the_parameters(launcher):
    run = launcher.run("--help")
    assert run.status == 0, run.output
    assert "--min_localization" in run.output
    assert not run.tasks
