"""The record that `ledger check` writes, and the part of it that may be published."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from fleetcast.errors import InputError
from fleetcast.evidence.hashing import canonical_json, sha256_hex

FORMAT = 1

# These are published, so their forms leave no room for a path.
_Label = Annotated[str, Meta(pattern=r"\A[a-z0-9_]{1,80}\Z")]
_Version = Annotated[str, Meta(pattern=r"\A[0-9][0-9A-Za-z.+-]{0,63}\Z")]
_Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Check(Struct, frozen=True):
    name: _Label
    passed: bool


class Command(Struct, frozen=True):
    arguments: list[str]
    exit_status: int | None  # None if it had to be stopped.
    stdout_sha256: str
    stderr: str


class CheckResult(Struct, frozen=True, kw_only=True):
    format: int
    checks: Annotated[list[Check], Meta(min_length=1)]
    commands: list[Command]
    snapshots: dict[_Label, Any]
    versions: dict[_Label, _Version]
    hashes: dict[_Label, _Hash]  # Among them, each snapshot's under its own name.


class CheckSummary(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    passed: int
    total: int
    checks: list[Check]
    commands: int
    versions: dict[str, str]
    hashes: dict[str, str]
    result_sha256: str


def summarise_check(result_json: bytes) -> CheckSummary:
    """Raises InputError unless this is a result whose snapshots match their hashes."""
    try:
        result = msgspec.json.decode(result_json, type=CheckResult)
        snapshots = {name: canonical_json(value) for name, value in result.snapshots.items()}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"not a result of `ledger check`: {error}") from error
    if result.format != FORMAT:
        raise InputError(f"the check result has format {result.format}; this reads {FORMAT}")
    for name, snapshot in snapshots.items():
        if sha256_hex(snapshot) != result.hashes.get(name):
            raise InputError(f"the check result's snapshot {name} does not match its hash")
    return CheckSummary(
        passed=sum(check.passed for check in result.checks),
        total=len(result.checks),
        checks=result.checks,
        commands=len(result.commands),
        versions=result.versions,
        hashes=result.hashes,
        result_sha256=sha256_hex(result_json),
    )
