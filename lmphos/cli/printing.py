"""Small tables on standard output."""

from collections.abc import Mapping, Sequence

import click


def print_rows(rows: Sequence[Mapping[str, object]]) -> None:
    """In aligned columns that are never wrapped or cut, whatever the terminal's width."""
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
