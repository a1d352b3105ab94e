import subprocess

import pytest

from fleetcast.errors import InputError
from fleetcast.evidence.signing import BadSignature, Signer, check_signature, sign
from tests.publish.keys import allow, new_key

MESSAGE = b"the tag manifest\n"


@pytest.fixture
def key(tmp_path):
    return new_key(tmp_path / "key")


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_the_signer_is_the_key_that_ssh_keygen_describes(tmp_path, kind):
    key = new_key(tmp_path / "key", kind)
    listed = subprocess.check_output(["ssh-keygen", "-lf", key], text=True)
    key_type = key.with_suffix(".pub").read_text().split()[0]
    assert check_signature(MESSAGE, sign(MESSAGE, key)) == Signer(key_type, listed.split()[1])


def test_a_changed_message_fails(key):
    with pytest.raises(BadSignature, match="not a valid signature"):
        check_signature(MESSAGE + b" ", sign(MESSAGE, key))


def test_a_signature_made_for_another_purpose_fails(key):
    command = ["ssh-keygen", "-q", "-Y", "sign", "-f", key, "-n", "git"]
    with pytest.raises(BadSignature, match="not a valid signature"):
        check_signature(MESSAGE, subprocess.check_output(command, input=MESSAGE))


@pytest.mark.parametrize("signature", [b"", b"\xff\x00", b"-----BEGIN SSH SIGNATURE-----\n"])
def test_rubbish_is_a_bad_signature(signature):
    with pytest.raises(BadSignature, match="not a valid signature"):
        check_signature(MESSAGE, signature)


def test_a_signature_too_large_for_a_pipe_is_refused():
    with pytest.raises(BadSignature, match="limit"):
        check_signature(MESSAGE, bytes(1_000_000))


def test_allowed_signers_name_the_principal(key):
    signer = check_signature(MESSAGE, sign(MESSAGE, key), allow(key))
    assert signer.principal == "lab@example.org"


def test_a_key_that_is_not_allowed_fails(key, tmp_path):
    with pytest.raises(BadSignature, match="does not allow"):
        check_signature(MESSAGE, sign(MESSAGE, key), allow(new_key(tmp_path / "other")))


def test_a_key_that_is_allowed_only_for_other_purposes_fails(key):
    with pytest.raises(BadSignature, match="does not allow"):
        check_signature(MESSAGE, sign(MESSAGE, key), allow(key, 'namespaces="git"'))


def test_a_file_that_is_no_key_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: no such key file"):
        sign(MESSAGE, tmp_path / "absent")
    (tmp_path / "notes").write_text("not a key")
    with pytest.raises(InputError, match="notes: cannot sign"):
        sign(MESSAGE, tmp_path / "notes")
