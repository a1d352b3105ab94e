"""What several commands share."""

from pathlib import Path

import click

from fleetcast.evidence.plaintext import printable

PATH = click.Path(path_type=Path)


def say(text: str) -> None:
    """A result, on standard output."""
    click.echo(printable(text))


def tell(text: str) -> None:
    """Progress, on standard error."""
    click.echo(printable(text), err=True)
