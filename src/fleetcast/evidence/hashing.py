"""SHA-256 and the one JSON form that is hashed."""

import hashlib
from pathlib import Path

import msgspec
import orjson


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def canonical_json(value: object) -> bytes:
    """UTF-8 with sorted keys and no spaces, so that equal values give equal bytes."""
    return orjson.dumps(value, default=msgspec.to_builtins, option=orjson.OPT_SORT_KEYS)


def readable_json(value: object) -> bytes:
    """As deterministic as `canonical_json`, indented for files that people open."""
    layout = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(value, default=msgspec.to_builtins, option=layout)
