"""SHA-256 and the one JSON form that is hashed."""

import hashlib
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast

import msgspec
import orjson


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_stream(stream: BinaryIO) -> str:
    """Of all that is left to read."""
    return hashlib.file_digest(cast(BufferedIOBase, stream), "sha256").hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return sha256_stream(file)


def sha256_json(value: object) -> str:
    return sha256_hex(canonical_json(value))


def canonical_json(value: object) -> bytes:
    """UTF-8 with sorted keys and no spaces, so that equal values give equal bytes."""
    return orjson.dumps(value, default=msgspec.to_builtins, option=orjson.OPT_SORT_KEYS)


def readable_json(value: object) -> bytes:
    """As deterministic as `canonical_json`, indented for files that people open."""
    layout = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(value, default=msgspec.to_builtins, option=layout)
