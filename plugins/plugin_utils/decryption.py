"""Opens an encrypted backup on the controller, which may have no openssl program."""

from __future__ import annotations

import contextlib
import hashlib
import io
from collections.abc import Iterator
from typing import IO, Any

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from ..module_utils.backup.archive import ENCRYPTED
from ..module_utils.backup.cipher import ITERATIONS

_SALT, _KEY, _BLOCK = 8, 32, 16


class _Plain(io.RawIOBase):
    def __init__(self, source: IO[bytes], passphrase: str) -> None:
        salt = source.read(len(ENCRYPTED) + _SALT)[len(ENCRYPTED) :]
        secret = hashlib.pbkdf2_hmac("sha256", passphrase.encode(), salt, ITERATIONS, _KEY + _BLOCK)
        self._cipher = Cipher(algorithms.AES(secret[:_KEY]), modes.CBC(secret[_KEY:])).decryptor()
        self._padding = padding.PKCS7(8 * _BLOCK).unpadder()
        self._source, self._ready, self._has_ended = source, io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)) and not self._has_ended:
            if chunk := self._source.read(1 << 20):
                self._ready = io.BytesIO(self._padding.update(self._cipher.update(chunk)))
            else:
                self._has_ended = True
                self._ready = io.BytesIO(self._padding.update(self._cipher.finalize()) + self._padding.finalize())
        return count


@contextlib.contextmanager
def decrypted(source: IO[bytes], passphrase: str) -> Iterator[IO[bytes]]:
    yield io.BufferedReader(_Plain(source, passphrase), 1 << 16)
