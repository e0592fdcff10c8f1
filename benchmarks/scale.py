"""Every verb, model and reader at its usual size and at ten times that, and on awkward shapes.

Each figure is of a whole process. The command fails where ten times the input takes over 11 times
the time or, in `predict`, over 1.5 times the memory.
"""

import importlib.util
import re
import sys
import tempfile
from contextlib import chdir

import click

import lmphos
from benchmarks.measure import Cost, measure, print_table
from benchmarks.scale_cases import CASES, SHAPES, Case

MOST_TIME, MOST_MEMORY = 11, 1.5


def lacks_model(case: Case) -> bool:
    if case.name.endswith("gao2009"):
        return not importlib.util.find_spec("metapredict")
    status = lmphos.list_models().set_index("name").status
    return case.name == "predict, lmphossite" and status["lmphossite"] != "ready"


def ratios(cost: Cost, baseline: Cost) -> tuple[float, float]:
    return cost.seconds / baseline.seconds, cost.megabytes / baseline.megabytes


def figures(baseline: Cost, cost: Cost) -> list[str]:
    return [
        *(f"{one.seconds:.1f}" for one in (baseline, cost)),
        *(f"{one.megabytes:,.0f}" for one in (baseline, cost)),
        *(f"{ratio:.1f}" for ratio in ratios(cost, baseline)),
    ]


@click.command(help=__doc__)
@click.option("--only", default="", help="A pattern for the names of the cases to run.")
def main(only: str) -> None:
    large: dict[str, Cost] = {}
    failures = []

    def growth(case: Case) -> list[str]:
        start = [case.name, f"{case.size:,} {case.unit}"]
        if lacks_model(case):
            return [*start, "not installed", *[""] * 5]
        usual, large[case.name] = (measure(*case.command(n * case.size)) for n in (1, 10))
        time, memory = ratios(large[case.name], usual)
        if time > MOST_TIME or (case.name.startswith("predict") and memory > MOST_MEMORY):
            failures.append(case.name)
        return [*start, *figures(usual, large[case.name])]

    shapes = [shape for shape in SHAPES if re.search(only, shape.case.name)]
    cases = [case for case in CASES if re.search(only, case.name)] + [s.case for s in shapes]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        sides = ["s", "s at 10x", "MB", "MB at 10x"]
        print_table(["case", "usual size", *sides, "time", "memory"], map(growth, cases))
        sides = ["ordinary, s", "awkward, s", "ordinary, MB", "awkward, MB"]
        print_table(
            ["case", "size", *sides, "time", "memory"],
            (
                [
                    *(case.name, f"{10 * case.size:,} {case.unit}"),
                    *figures(measure(*ordinary(10 * case.size)), large[case.name]),
                ]
                for case, ordinary in shapes
            ),
        )
    sys.exit(f"Over the limit: {'; '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
