"""The `lmphos` command. Verbs import their work when they run, so that `--help` is quick."""

import importlib
import logging
import signal
import sys
from typing import NoReturn

import click

from lmphos.errors import LmphosError
from lmphos.version import __version__

_VERBS = "run predict read rescore merge prioritize report train evaluate models".split()  # noqa: SIM905


class _Verbs(click.Group):
    """Each verb is the command of that name in the module of that name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _VERBS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _VERBS:
            return None
        return getattr(importlib.import_module(f"lmphos.cli.{name}"), name)


@click.group(
    cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, message="lmphos %(version)s")
def cli() -> None:
    """Predict phosphosites, and merge them with the sites that mass spectrometry found."""


def main() -> NoReturn:
    log = logging.getLogger("lmphos")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # Schedulers stop a job with SIGTERM: unwinding removes what was half written.
    signal.signal(signal.SIGTERM, lambda *_: _fail("terminated", 128 + signal.SIGTERM))
    try:
        sys.exit(cli.main(prog_name="lmphos", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except (LmphosError, OSError) as error:
        _fail(str(error), 2)
    except MemoryError:
        # The status of a job killed for its memory, which pipelines retry with more.
        _fail("out of memory", 137)
    except click.Abort:
        _fail("interrupted", 128 + signal.SIGINT)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"lmphos: error: {' '.join(message.split())}", err=True)
    sys.exit(status)
