"""Reads certificates on the controller. Nodes have no cryptography, and use module_utils/x509.py."""

from __future__ import annotations

import hashlib
import warnings
from datetime import datetime, timezone
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.utils import CryptographyDeprecationWarning

from ..module_utils.errors import KubeError

UNREADABLE = (
    ValueError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)


def load(pem: str) -> list[x509.Certificate]:
    if "-----BEGIN CERTIFICATE-----" not in pem:
        return []
    try:
        with warnings.catch_warnings():
            # Some public roots, and the CAs of older kubeadm releases, have the serial number 0.
            warnings.simplefilter("ignore", CryptographyDeprecationWarning)
            return x509.load_pem_x509_certificates(pem.encode())
    except UNREADABLE as error:
        raise KubeError(f"A PEM certificate is damaged: {error}.") from None


def first(pem: str) -> x509.Certificate:
    if not (found := load(pem)):
        raise KubeError("There is no PEM certificate where one is expected.")
    return found[0]


def public_bytes(key: Any) -> bytes:
    return bytes(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))


def pins(pem: str) -> list[str]:
    """Return each certificate's hash in the form that kubeadm pins."""
    try:
        return [f"sha256:{hashlib.sha256(public_bytes(found.public_key())).hexdigest()}" for found in load(pem)]
    except UNREADABLE as error:
        raise KubeError(f"The key of a PEM certificate cannot be read: {error}.") from None


def common_name(certificate: x509.Certificate) -> str:
    """Of several, Go takes the last."""
    names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(names[-1].value) if names else ""


def alternative_names(holder: x509.Certificate | x509.CertificateSigningRequest) -> list[x509.GeneralName]:
    lists = (item.value for item in holder.extensions if isinstance(item.value, x509.SubjectAlternativeName))
    return [name for names in lists for name in names]


def start(certificate: x509.Certificate) -> datetime:
    return _moment(certificate, "not_valid_before")


def end(certificate: x509.Certificate) -> datetime:
    return _moment(certificate, "not_valid_after")


def _moment(certificate: x509.Certificate, name: str) -> datetime:
    """cryptography before 42 has only times without a zone."""
    moment: datetime = getattr(certificate, f"{name}_utc", None) or getattr(certificate, name)
    return moment.replace(tzinfo=timezone.utc)
