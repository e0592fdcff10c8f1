"""A design to fill in, for a study that was given none."""

from pathlib import Path

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.user_tables import open_table
from lmphos.quantities.samples import Samples

_TO_FILL = ("condition", "block")


def design_template(samples: Samples) -> pa.Table:
    used = sorted((number, n) for n, number in enumerate(samples.numbers.tolist()) if number >= 0)
    own = [samples.measurements[n] for _, n in used]
    columns: dict[str, list[str | None]] = {
        "run": [each.run for each in own],
        "channel": [each.channel for each in own],
        "sample": [samples.each[number].name for number, _ in used],
        **dict.fromkeys(_TO_FILL, [None] * len(own)),
    }
    if not any(columns["channel"]):
        del columns["channel"]
    return pa.table(columns, pa.schema((name, pa.string()) for name in columns))


def holds_users_work(path: Path) -> bool:
    """Whether a file is there that is no longer an empty template."""
    if not path.exists():
        return False
    try:
        with open_table(path, lambda line: line, "a header") as sheet:
            is_ours = set(sheet.header) - {"channel"} == {"run", "sample", *_TO_FILL}
            batches = sheet.batches({name: [name] for name in _TO_FILL})
            return not is_ours or any(
                rows.text(name).null_count < len(rows) for rows in batches for name in _TO_FILL
            )
    except InputError:
        return True
