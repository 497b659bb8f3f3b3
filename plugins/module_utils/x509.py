"""Reads the few certificate fields that a node needs. A blank host has no `openssl` yet."""

from __future__ import annotations

import base64
import hashlib
import re
from datetime import datetime, timezone
from ipaddress import ip_address

from .errors import KubeError

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")
_REQUEST_PEM = re.compile(r"-----BEGIN CERTIFICATE REQUEST-----([^-:]+)-----END CERTIFICATE REQUEST-----")
_VERSION_TAG, _EXTENSIONS_TAG, _UTC_TIME, _DNS_TAG, _IP_TAG = 0xA0, 0xA3, 0x17, 0x82, 0x87
_BOOLEAN = 0x01
_ORGANIZATION = bytes.fromhex("060355040a")
_ALTERNATIVE_NAMES = bytes.fromhex("0603551d11")
_EXTENSIONS = bytes.fromhex("06092a864886f70d01090e")
_COMMON_NAME = bytes.fromhex("0603550403")
_VALIDITY, _SUBJECT, _PUBLIC_KEY = 3, 4, 5
_ENCODINGS = {0x14: "latin-1", 0x1C: "utf-32-be", 0x1E: "utf-16-be"}


def _header(der: bytes) -> tuple[int, int]:
    """Return the sizes of a DER element's header and content."""
    if der[1] < 0x80:
        return 2, der[1]
    end = 2 + (der[1] & 0x7F)
    return end, int.from_bytes(der[2:end], "big")


def _content(der: bytes) -> bytes:
    start, size = _header(der)
    if start + size > len(der):
        raise ValueError("cut short")
    return der[start : start + size]


def _children(der: bytes) -> list[bytes]:
    rest, children = _content(der), []
    while rest:
        size = sum(_header(rest))
        children.append(rest[:size])
        rest = rest[size:]
    return children


class Certificate:
    """One certificate of a PEM text."""

    def __init__(self, pem: str) -> None:
        match = _PEM.search(pem)
        if not match:
            raise KubeError("There is no PEM certificate where one is expected.")
        self.pem = match[0] + "\n"
        try:
            signed = _children(_children(base64.b64decode(match[1]))[0])
            fields = signed[1:] if signed[0][0] == _VERSION_TAG else signed
            self.not_after = _time(_children(fields[_VALIDITY])[1])
            names = [_children(name) for part in _children(fields[_SUBJECT]) for name in _children(part)]
            # Of several, Go takes the last.
            self.common_name = next((_text(v) for k, v in reversed(names) if k == _COMMON_NAME), "")
            groups = [group for field in fields if field[0] == _EXTENSIONS_TAG for group in _children(field)]
            self.alternative_names = _alternative_names(groups)
            # The form that kubeadm pins: a digest of the SubjectPublicKeyInfo.
            self.pin = "sha256:" + hashlib.sha256(fields[_PUBLIC_KEY]).hexdigest()
        except (IndexError, ValueError) as error:
            raise KubeError("A PEM certificate is damaged.") from error

    @property
    def expired(self) -> bool:
        return self.not_after < datetime.now(timezone.utc)


class SigningRequest:
    """What a PEM certificate request asks for. The names read DNS:name, IP:address, or other:tag."""

    def __init__(self, pem: str) -> None:
        # One block and nothing else, or the signer might read another than we do.
        match = _REQUEST_PEM.fullmatch(pem.strip())
        try:
            _, subject, _, attributes = _children(_children(base64.b64decode(match[1] if match else ""))[0])
            names = [_children(name) for part in _children(subject) for name in _children(part)]
            self.common_names = [_content(v).decode() for k, v in names if k == _COMMON_NAME]
            self.organizations = [_content(v).decode() for k, v in names if k == _ORGANIZATION]
            requested = [values for kind, values in map(_children, _children(attributes)) if kind == _EXTENSIONS]
            self.alternative_names = _alternative_names([group for item in requested for group in _children(item)])
        except (IndexError, ValueError) as error:
            raise KubeError("it is not a readable certificate request") from error


def _alternative_names(groups: list[bytes]) -> list[str]:
    extensions = [_children(extension) for group in groups for extension in _children(group)]
    # The value follows the optional critical flag. Go ignores any field after it.
    lists = [_content(item[2 if item[1][0] == _BOOLEAN else 1]) for item in extensions if item[0] == _ALTERNATIVE_NAMES]
    return [_general_name(name) for found in lists for name in _children(found)]


def _general_name(der: bytes) -> str:
    if der[0] == _DNS_TAG:
        return f"DNS:{_content(der).decode()}"
    return f"IP:{ip_address(_content(der))}" if der[0] == _IP_TAG else f"other:{der[0]:#x}"


def certificates(pem: str) -> list[Certificate]:
    return [Certificate(match[0]) for match in _PEM.finditer(pem)]


def _text(der: bytes) -> str:
    return _content(der).decode(_ENCODINGS.get(der[0], "utf-8"))


def _time(der: bytes) -> datetime:
    text = _content(der).decode()
    if der[0] == _UTC_TIME:
        text = ("20" if text < "50" else "19") + text
    return datetime.strptime(text, "%Y%m%d%H%M%SZ").replace(tzinfo=timezone.utc)
