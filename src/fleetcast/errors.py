"""Errors meant for the user. Each carries the exit status that the command line gives it."""


class FleetcastError(Exception):
    """The work was attempted and failed."""

    exit_status = 1


class InputError(FleetcastError):
    """A file, argument or setting is wrong. The message names it and the cause."""

    exit_status = 2


class Stopped(FleetcastError):
    """The work stopped early, and the same command resumes it."""

    exit_status = 3
