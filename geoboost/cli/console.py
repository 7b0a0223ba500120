"""What every command shares: `--quiet`, `--json`, progress, notices and the handling of a user's mistake."""

import functools
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import click
lazy from tqdm import tqdm

from geoboost.errors import GeoboostError

INCOMPLETE = 3
"""The exit status when a result was written, but a photo could not be used."""


class Console(logging.Handler):
    """Results go to standard output; progress and notices go to standard error."""

    def __init__(self, quiet: bool, as_json: bool) -> None:
        super().__init__(logging.WARNING if quiet else logging.INFO)
        self.quiet = quiet
        self.as_json = as_json
        self._bar: Any = None
        self._last_line = ""

    def progress(self, stage: str, done: int, total: int) -> None:
        """Draw a bar on a terminal. Elsewhere print lines such as `Detecting: 40%`, which GRASS relays."""
        if self.quiet:
            return
        if sys.stderr.isatty():
            self._draw_bar(stage, done, total)
        elif (line := f"{stage}: {10 * (10 * done // max(total, 1))}%") != self._last_line:
            self._last_line = line
            click.echo(line, err=True)

    def result(self, summary: Mapping[str, Any], text: str) -> None:
        """Print the command's outcome: `summary` with `--json`, otherwise `text`."""
        self.end_bar()
        if self.as_json:
            click.echo(json.dumps(summary, indent=2, default=str, allow_nan=False))
        elif not self.quiet:
            click.echo(text)

    def emit(self, record: logging.LogRecord) -> None:
        if self._bar is not None:
            self._bar.clear()
        click.echo(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), err=True)

    def end_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw_bar(self, stage: str, done: int, total: int) -> None:
        if self._bar is None or (self._bar.desc, self._bar.total) != (stage, total):
            self.end_bar()
            self._bar = tqdm(desc=stage, total=total, leave=False, bar_format="{l_bar}{bar}| {remaining} left")
        self._bar.update(done - self._bar.n)


def with_console(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--quiet` and `--json`, and a `Console` as its first argument."""

    @click.option("--quiet", "-q", is_flag=True, help="Print only warnings and errors.")
    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @functools.wraps(command)
    def run(quiet: bool, as_json: bool, **options: Any) -> None:
        # --jobs is the whole budget, and BLAS would start a thread for every core as NumPy is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file takes only the local code page
            sys.stdout.reconfigure(errors="backslashreplace")
        console = Console(quiet, as_json)
        logger = logging.getLogger("geoboost")
        logger.setLevel(logging.INFO)
        logger.addHandler(console)
        try:
            command(console, **options)
        except GeoboostError as error:
            console.end_bar()
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        finally:
            console.end_bar()
            logger.removeHandler(console)

    return run
