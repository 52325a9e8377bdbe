"""SSH signatures, made and verified by `ssh-keygen -Y`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from forkprobe.builds.cache import write_atomically
from forkprobe.errors import HarnessError, InputError, Refusal
from forkprobe.lane.config.reading import read_text

NAMESPACE = "forkprobe-sign-off"
"""Keeps a signature that the same key made for git, or anything else, from passing for a sign-off."""


def signature_path(path: Path) -> Path:
    """Where the signature of a file is kept."""
    return path.with_name(f"{path.name}.sig")


def write_signed(path: Path, text: str, key: Path) -> None:
    """Write a file and its signature. An earlier one is replaced only once the new one is signed."""
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as scratch:
        copy = Path(scratch, path.name)
        copy.write_bytes(text.encode())
        # It keeps the terminal, where it asks for a passphrase or a touch.
        command = [_program(), "-q", "-Y", "sign", "-n", NAMESPACE, "-f", str(key), str(copy)]
        if subprocess.run(command, check=False).returncode or not signature_path(copy).is_file():
            raise InputError(f"--key: ssh-keygen could not sign with {key}")
        write_atomically(path, copy.read_bytes())
        write_atomically(signature_path(path), signature_path(copy).read_bytes())


def read_signed(path: Path, signer: str, allowed_signers: Path) -> str:
    """The text of a file, if `signer` signed it. A checkout's line endings make no difference."""
    for needed in (signature_path(path), allowed_signers):
        if not needed.is_file():
            raise Refusal(f"{needed} is missing")
    text = read_text(path)
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as scratch:
        signature, signers = Path(scratch, "signature"), Path(scratch, "signers")
        signature.write_bytes(read_text(signature_path(path)).encode())
        signers.write_bytes(read_text(allowed_signers).encode())

        def keygen(*words: str | Path) -> subprocess.CompletedProcess[bytes]:
            command = [_program(), "-Y", *words, "-s", signature]
            return subprocess.run(command, input=text.encode(), capture_output=True, check=False)

        if keygen("verify", "-n", NAMESPACE, "-f", signers, "-I", signer).returncode == 0:
            return text
        if keygen("check-novalidate", "-n", NAMESPACE).returncode:
            raise Refusal(f"{path} was altered: it does not match its signature")
        listed = keygen("find-principals", "-f", signers).stdout.decode(errors="replace").splitlines()
    if listed and signer not in listed:
        raise Refusal(f"signed by {', '.join(listed)}, but the lane's owner is {signer}")
    raise Refusal(f"signed with a key that {allowed_signers} does not list as valid for {signer}")


def _program() -> str:
    if program := shutil.which("ssh-keygen"):
        return program
    raise HarnessError("sign-offs need ssh-keygen (OpenSSH 8.2 or later), which is not on PATH")
