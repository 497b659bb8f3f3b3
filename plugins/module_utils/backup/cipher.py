"""Encrypts a backup so that `openssl enc` opens it. The passphrase reaches that program through a pipe."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator
from typing import IO

from ..errors import KubeError
from ..system.commands import which

ITERATIONS = 600_000
OPTIONS = ("-aes-256-cbc", "-pbkdf2", "-iter", str(ITERATIONS), "-md", "sha256")


@contextlib.contextmanager
def _openssl(
    direction: str, passphrase: str, source: IO[bytes] | int, target: IO[bytes] | int
) -> Iterator[subprocess.Popen[bytes]]:
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as stream:
            stream.write(f"{passphrase}\n".encode())
        command = [which("openssl") or "openssl", "enc", direction, *OPTIONS, "-pass", f"fd:{reader}"]
        with subprocess.Popen(
            command, stdin=source, stdout=target, stderr=subprocess.PIPE, pass_fds=[reader]
        ) as process:
            yield process
            said = process.communicate()[1].decode(errors="replace").strip()
        if process.returncode:
            raise KubeError(f"`openssl enc` failed: {said}")


@contextlib.contextmanager
def encrypting(target: IO[bytes], passphrase: str | None) -> Iterator[IO[bytes]]:
    if not passphrase:
        yield target
        return
    with _openssl("-e", passphrase, subprocess.PIPE, target) as process:
        assert process.stdin
        yield process.stdin


@contextlib.contextmanager
def decrypted(source: IO[bytes], passphrase: str) -> Iterator[IO[bytes]]:
    with _openssl("-d", passphrase, source, subprocess.PIPE) as process:
        assert process.stdout
        yield process.stdout
