from pathlib import Path

import click

from fleetcast.cli._options import PATH, say


@click.command()
@click.argument("run", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(run: Path, as_json: bool) -> None:
    """Print the state and counts of a run, or of a relay's state folder.

    \b
    Example:
      fleetcast status runs/first --json
    """
    from fleetcast.cli._describe import describe_status
    from fleetcast.evidence.hashing import readable_json
    from fleetcast.fleet import read_status

    status = read_status(run)
    if as_json:
        click.echo(readable_json(status), nl=False)
    else:
        # A trial's failures are its results.
        say(describe_status(status, can_retry=not (run / "fleet" / "trial").exists()))
