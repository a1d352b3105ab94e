"""`fleetcast site`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from fleetcast.cli._options import PATH, say, tell

_Command = TypeVar("_Command", bound=Callable[..., Any])


def site_options(command: _Command) -> _Command:
    options = [
        click.option(
            "--counts-only/--with-text",
            default=None,
            help="Publish counts, verdicts and hashes, but no audit text and no pictures. "
            "A rebuilt site keeps the choice.",
        ),
        click.option(
            "--page",
            "pages",
            type=PATH,
            multiple=True,
            metavar="FILE",
            help="A Markdown page of your own. May be repeated.",
        ),
        click.option(
            "--benchmark",
            "benchmarks",
            type=PATH,
            multiple=True,
            metavar="FILE",
            help="Outside results in JSON, shown as supplied and not verified. May be repeated.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command("site")
@click.argument("run", type=PATH)
@site_options
def command(run: Path, **options: Any) -> None:
    """Build the static site of a sealed run.

    Replaces RUN/site with what the verified archive and the renders give.

    \b
    Example:
      fleetcast site runs/first --page about.md
    """
    from fleetcast.site import build_site

    site = build_site(run, **options)
    for note in site.notes:
        tell(note)
    say(f"Site: {site.path / 'index.html'}")
