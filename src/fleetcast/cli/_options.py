"""What several commands share."""

import os
import sys
from pathlib import Path

import click

from fleetcast.evidence.plaintext import printable

PATH = click.Path(path_type=Path)


def say(text: str) -> None:
    """A result, on standard output."""
    click.echo(printable(text))


def tell(text: str) -> None:
    """Progress, on standard error. The work goes on if nobody is left to read it."""
    try:
        click.echo(printable(text), err=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
