"""Checks a node's signing requests, and signs them with a CA that stays on the controller."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from ipaddress import ip_address
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..module_utils.errors import KubeError
from ..module_utils.identity.credentials import CLIENT, SERVING
from . import certificates
from .spec import NodeSpec

# Allows for clocks that are a little behind, as the cluster's own signer does.
_BACKDATE = timedelta(minutes=5)
_USAGES = {CLIENT: ExtendedKeyUsageOID.CLIENT_AUTH, SERVING: ExtendedKeyUsageOID.SERVER_AUTH}
_KEY_USAGES = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "key_cert_sign")


def _subject(spec: NodeSpec) -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: "system:nodes", NameOID.COMMON_NAME: f"system:node:{spec.name}"}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts.items()])


def serving_names(spec: NodeSpec) -> list[x509.GeneralName]:
    return [*map(x509.DNSName, spec.dns_names), *(x509.IPAddress(ip_address(ip)) for ip in spec.ips)]


def require_own(spec: NodeSpec, requests: Mapping[str, str]) -> None:
    """A host could ask for another node's name; what is signed is the inventory's word."""
    for use in requests:
        names = [] if use == CLIENT else serving_names(spec)
        try:
            request = x509.load_pem_x509_csr(requests[use].encode())
            is_own = set(request.subject) == set(_subject(spec)) and certificates.alternative_names(request) == names
        except certificates.UNREADABLE:
            is_own = False
        # One block and nothing else, or the cluster's signer might read another than we do.
        if not is_own or requests[use].count("-----BEGIN") != 1:
            raise KubeError(
                f"The host's {use} request is not for {spec.name} as the inventory has it. It was not signed."
            )


def signed_by(certificate: x509.Certificate, authorities: Sequence[x509.Certificate]) -> bool:
    for authority in authorities:
        try:
            certificate.verify_directly_issued_by(authority)
        except (ValueError, TypeError, InvalidSignature):
            continue
        return True
    return False


class Authority:
    def __init__(self, certificate_pem: str, key_pem: str) -> None:
        self.pem = certificate_pem
        self._certificate = certificates.first(certificate_pem)
        try:
            self._key: Any = serialization.load_pem_private_key(key_pem.encode(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise KubeError("kube_signing_ca_key is not a PEM private key without a passphrase.") from None
        if certificates.public_bytes(self._key.public_key()) != certificates.public_bytes(
            self._certificate.public_key()
        ):
            raise KubeError("kube_signing_ca_key is not the key of kube_signing_ca_cert.")
        self._end = certificates.end(self._certificate)
        if self._end < datetime.now(timezone.utc):
            raise KubeError(f"kube_signing_ca_cert expired on {self._end:%Y-%m-%d}.")

    def sign(self, spec: NodeSpec, use: str, request_pem: str) -> str:
        request = x509.load_pem_x509_csr(request_pem.encode())
        if not request.is_signature_valid:
            raise KubeError(f"The host's {use} request is not signed by its own key.")
        now = datetime.now(timezone.utc)
        end = min(now + timedelta(seconds=spec.settings.kubelet_certificate_ttl), self._end)
        unused = dict.fromkeys((*_KEY_USAGES, "crl_sign", "encipher_only", "decipher_only"), False)
        builder = (
            x509.CertificateBuilder()
            .subject_name(_subject(spec))
            .issuer_name(self._certificate.subject)
            .public_key(request.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _BACKDATE)
            .not_valid_after(end)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.KeyUsage(digital_signature=True, **unused), critical=True)
            .add_extension(x509.ExtendedKeyUsage([_USAGES[use]]), critical=False)
        )
        if use == SERVING:
            builder = builder.add_extension(x509.SubjectAlternativeName(serving_names(spec)), critical=False)
        for extension in self._certificate.extensions:
            if isinstance(extension.value, x509.SubjectKeyIdentifier):
                identifier = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
                builder = builder.add_extension(identifier, critical=False)
        takes_digest = isinstance(self._key, (rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey))
        certificate = builder.sign(self._key, hashes.SHA256() if takes_digest else None)
        return certificate.public_bytes(serialization.Encoding.PEM).decode()
