"""The `lmphos` command. Verbs import their work when they run, so that `--help` is quick."""

import gc
import importlib
import io
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TextIO

import click

from lmphos.choices import VERBS
from lmphos.cli import memory_limit
from lmphos.errors import LmphosError, OutputError, is_out_of_memory
from lmphos.version import __version__


@contextmanager
def _naming_a_closed_pipe() -> Iterator[None]:
    """click would exit without a word."""
    try:
        yield
    except BrokenPipeError as error:
        sys.stdout = io.StringIO()  # or Python would try the pipe again as it exits
        raise OutputError("standard output was closed") from error


class _Verbs(click.Group):
    """Each verb is the command of that name in the module of that name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in VERBS:
            return None
        return getattr(importlib.import_module(f"lmphos.cli.{name}"), name)

    @_naming_a_closed_pipe()
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args)

    @_naming_a_closed_pipe()
    def invoke(self, ctx: click.Context) -> Any:
        return super().invoke(ctx)


@click.group(
    cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, message="lmphos %(version)s")
def cli() -> None:
    """Predict phosphosites, and merge them with the sites that mass spectrometry found."""


def command() -> NoReturn:
    """`main` in a process of its own.

    Collections among the objects that torch makes as it loads, and once more at exit, would take
    a fifth of a small job's time.
    """
    gc.set_threshold(100_000)

    def job(log_stream: TextIO | None) -> NoReturn:
        try:
            main(log_stream)
        finally:
            gc.freeze()

    if memory_limit.memory_limit() is not None:
        memory_limit.watch(job, _fail)
    job(None)


def main(log_stream: TextIO | None = None) -> NoReturn:
    log = logging.getLogger("lmphos")
    log.addHandler(logging.StreamHandler(log_stream))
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
    except click.Abort:
        _fail("interrupted", 128 + signal.SIGINT)
    except Exception as error:
        is_ours = isinstance(error, LmphosError)
        if is_out_of_memory(error) or (not is_ours and memory_limit.has_reached_limit()):
            _fail(memory_limit.out_of_memory_message(), memory_limit.OUT_OF_MEMORY)
        if is_ours or isinstance(error, OSError):
            _fail(str(error), 2)
        raise


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        click.echo(f"lmphos: error: {' '.join(message.split())}", err=True)
    sys.exit(status)
