"""Runs the command line in this process."""

from click.testing import CliRunner

from fleetcast.cli import main


def invoke(*arguments, stdin=None):
    # Without `color`, click would strip the escape sequences that tests look for.
    words = list(map(str, arguments))
    return CliRunner().invoke(main, words, stdin, catch_exceptions=False, color=True)
