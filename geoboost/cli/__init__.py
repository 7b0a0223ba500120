"""The `geoboost` command. Each module here is one command: parse, call `workflow`, print."""

import atexit
import gc
from importlib import import_module

import click

from geoboost.version import __version__

COMMANDS = ("demo", "place", "label", "train", "detect", "risk", "run", "review", "evaluate", "compare", "info")
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"geoboost.cli.{name}"), name) if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="geoboost")
def main() -> None:
    """Find bomb craters on wartime air photos and map the risk of unexploded bombs.

    Lengths are metres on the ground. PHOTO is a file, a folder or a glob.
    """
    # The libraries make very many objects as they load. Searching those for garbage takes a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
