"""A capture folder: its file names and its record."""

from pathlib import Path

import msgspec

from fleetcast.errors import InputError
from fleetcast.evidence.atomic import write_atomically
from fleetcast.evidence.hashing import readable_json

CAST = "terminal.cast"
CELLS = "cells.jsonl.gz"
RECORD = "capture.json"
RECORD_VERSION = 1


class WallTile(msgspec.Struct, frozen=True):
    """One capture that a wall shows."""

    label: str
    capture: str
    started_ms: int
    cells_file_sha256: str


class CaptureRecord(msgspec.Struct, frozen=True, kw_only=True):
    """`started_ms` is the Unix time of t=0. Only a wall has `tiles`, and it has no cast."""

    version: int = RECORD_VERSION
    started_ms: int
    cols: int
    rows: int
    exit_status: int | None = None
    timed_out: bool = False
    duration_ms: int | None = None
    tiles: tuple[WallTile, ...] = ()


def read_record(folder: Path) -> CaptureRecord:
    try:
        return decode_record((folder / RECORD).read_bytes(), str(folder / RECORD))
    except FileNotFoundError:
        raise InputError(f"{folder}: not a capture folder (it has no {RECORD})") from None


def decode_record(content: bytes, name: str) -> CaptureRecord:
    try:
        record = msgspec.json.decode(content, type=CaptureRecord)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: not a capture record: {error}") from None
    if record.version != RECORD_VERSION:
        raise InputError(f"{name}: version {record.version} needs a newer fleetcast")
    return record


def write_record(folder: Path, record: CaptureRecord) -> None:
    write_atomically(folder / RECORD, readable_json(record))
