"""`geoboost review`, and what it shares with `geoboost label`."""

import functools
import webbrowser
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

import click

from geoboost.cli import options
from geoboost.cli.console import Console, with_console
lazy from geoboost.workflow import review as workflow


def with_serving(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--port`, `--no-browser` and `--jobs`, gathered in its argument `serving`."""

    @click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any free port]")
    @click.option("--no-browser", is_flag=True, help="Only print the page's address.")
    @options.jobs
    @functools.wraps(command)
    def run(console: Console, port: int, no_browser: bool, jobs: int | None, **arguments: Any) -> None:
        def announce(url: str) -> None:
            click.echo(f"The page is at {url}\nEvery click is saved at once. Press Ctrl-C to finish.", err=True)
            if not no_browser:
                # Some browsers return only when they are closed.
                Thread(target=webbrowser.open, args=[url], daemon=True).start()

        command(console, serving=workflow.Serving(announce, port, jobs), **arguments)

    return run


@click.command()
@click.argument("result", type=options.PATH, metavar="DIR")
@click.option("--site", type=options.PATH, help="Plots or routes to sweep.  [default: those of the map]")
@options.crs
@with_console
@with_serving
def review(console: Console, result: Path, serving: Any, **chosen: Any) -> None:
    """Check a result in the browser, sweep its sites and update its map.

    DIR is the folder of `geoboost run`. It may also be a file of `geoboost detect`, or a model, whose label audit is
    then shown. Verdicts go to verdicts.gpkg in that folder.
    """
    stored = workflow.review(result, serving, **chosen)
    text = "{crater} confirmed, {not_crater} rejected, {unsure} unsure, {left} not yet reviewed.".format(
        **stored.counts
    )
    if stored.path.exists():
        text += (
            f"\nThe verdicts are in {stored.path}. The next `geoboost run` or `geoboost risk` honours them, "
            f"and `geoboost train ... --reviewed {stored.path.parent}` learns from them."
        )
    console.result({"output": stored.path, **stored.counts}, text)
