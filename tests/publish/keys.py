"""Throwaway SSH keys."""

import subprocess
from pathlib import Path


def new_key(path: Path, kind: str = "ed25519") -> Path:
    size = ["-b", "2048"] if kind == "rsa" else []
    command = ["ssh-keygen", "-q", "-t", kind, *size, "-N", "", "-C", "test", "-f", path]
    subprocess.run(command, check=True)
    return path


def allow(key: Path, options: str = "") -> Path:
    """A file of allowed signers that names `key` alone."""
    allowed = key.with_suffix(".allowed")
    allowed.write_text(f"lab@example.org {options} {key.with_suffix('.pub').read_text()}")
    return allowed
