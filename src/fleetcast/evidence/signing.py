"""Detached SSH signatures (SSHSIG), made and checked by `ssh-keygen -Y`."""

import base64
import hashlib
import os
import subprocess
from pathlib import Path

from msgspec import Struct

from fleetcast.errors import InputError

NAMESPACE = "fleetcast-archive"  # Keeps a signature made for another purpose from passing here.
# Room for an RSA key of 16,384 bits, yet within the buffer of the pipe that carries it.
MAX_SIGNATURE_BYTES = 8192
_MAGIC = b"SSHSIG\x00\x00\x00\x01"


class BadSignature(Exception):
    """The signature does not hold, or not for an allowed key."""


class Signer(Struct, frozen=True):
    """`principal` is known only from a list of allowed signers."""

    key_type: str
    fingerprint: str
    principal: str | None = None


def sign(message: bytes, key: Path) -> bytes:
    """`key` is a private key, or the public half of one that ssh-agent holds."""
    if not key.is_file():
        raise InputError(f"{key}: no such key file")
    done = _ssh_keygen(["sign", "-f", str(key.absolute()), "-n", NAMESPACE], message)
    if done.returncode:
        raise InputError(f"{key}: cannot sign with this key: {_complaint(done)}")
    return done.stdout


def check_signature(
    message: bytes, signature: bytes, allowed_signers: Path | None = None
) -> Signer:
    """Without `allowed_signers` this shows which key signed, but not whose key it is."""
    if len(signature) > MAX_SIGNATURE_BYTES:
        raise BadSignature(f"is larger than the limit of {MAX_SIGNATURE_BYTES:,} bytes")
    done = _ssh_keygen(["check-novalidate", "-n", NAMESPACE], message, signature)
    if done.returncode:
        raise BadSignature(f"is not a valid signature of this archive: {_complaint(done)}")
    key_type, fingerprint = _key_of(signature)
    if allowed_signers is None:
        return Signer(key_type, fingerprint)
    allowed = ["-f", str(allowed_signers.absolute())]
    found = _ssh_keygen(["find-principals", *allowed], b"", signature)
    for principal in found.stdout.decode(errors="replace").splitlines():
        # Only `verify` applies the list's limits on namespaces.
        arguments = ["verify", *allowed, "-I", principal, "-n", NAMESPACE]
        if not _ssh_keygen(arguments, message, signature).returncode:
            return Signer(key_type, fingerprint, principal)
    raise BadSignature(f"is by the key {fingerprint}, which {allowed_signers.name} does not allow")


def _key_of(signature: bytes) -> tuple[str, str]:
    """The type and fingerprint of the key in a signature that ssh-keygen has accepted."""
    armoured = signature.split(b"-----")[2]
    key = _first_string(base64.b64decode(armoured).removeprefix(_MAGIC))
    digest = base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")
    return _first_string(key).decode(), f"SHA256:{digest}"


def _first_string(data: bytes) -> bytes:
    return data[4 : 4 + int.from_bytes(data[:4])]


def _ssh_keygen(
    arguments: list[str], message: bytes, signature: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    # A pipe in place of a temporary file, because verifying writes nothing.
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(signature)
        source = ["-s", f"/dev/fd/{reading}"] if arguments[0] != "sign" else []
        return subprocess.run(
            ["ssh-keygen", "-Y", *arguments, *source],
            input=message,
            capture_output=True,
            pass_fds=[reading],
            check=False,
        )


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else f"ssh-keygen ended with status {done.returncode}"
