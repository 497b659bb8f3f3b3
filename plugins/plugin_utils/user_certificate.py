"""A colleague's certificate: what may be asked for, its request, and whether one is as asked."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from ..module_utils.clients.kubeconfig import Kubeconfig
from ..module_utils.cluster import users
from ..module_utils.cluster.users import Signer
from ..module_utils.errors import KubeError
from . import certificates
from .signing import signed_by

# The signer counts from when it signs, and takes five minutes off a long lifetime.
_AIMED_BEFORE_MIDNIGHT, _EARLIEST_BEFORE_MIDNIGHT = timedelta(minutes=2), timedelta(minutes=10)
_LONGEST_NAME = 64
_KUBEADMS_USERS = ("kubernetes-admin", "kubernetes-super-admin", "kube-apiserver-kubelet-client")


def own_name(name: str) -> str:
    """Check the name of a user or of a group."""
    if name.lower().startswith("system:") or name in _KUBEADMS_USERS:
        raise KubeError(
            f"{name!r} is a name of the cluster's own, and a certificate for it could never be revoked. "
            "Choose another, and give it rights with a RoleBinding."
        )
    if not 0 < len(name.encode()) <= _LONGEST_NAME:
        raise KubeError(f"{name!r} does not have 1 to {_LONGEST_NAME} bytes, as a name in a certificate must.")
    return name


def last_day(text: str) -> date:
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            if (day := date.fromisoformat(text)) < (today := datetime.now(timezone.utc).date()):
                raise KubeError(f"{text} is past. It is {today} in UTC.")
            return day
    raise KubeError(f"{text!r} is not a date. Give the last day as year-month-day, such as 2030-06-30.")


@dataclass(frozen=True)
class User:
    name: str
    groups: list[str]
    until: date

    @property
    def _midnight(self) -> datetime:
        return datetime.combine(self.until, time.max, timezone.utc)

    @property
    def end(self) -> float:
        """What the signer is asked for."""
        return (self._midnight - _AIMED_BEFORE_MIDNIGHT).timestamp()

    def obstacles(self, signer: Signer) -> Iterator[str]:
        """The signer would silently give an earlier end."""

        def last_whole_day(end: float) -> date:
            return (datetime.fromtimestamp(end, timezone.utc) + _AIMED_BEFORE_MIDNIGHT - timedelta(days=1)).date()

        if self.end - signer.now < users.SHORTEST:
            yield f"{self.until} ends too soon: the cluster signs for no less than 10 minutes. Give a later day."
        elif self.end > signer.ca_end and signer.ca_end < signer.now + signer.longest:
            yield f"{self.until} is after the end of the cluster's CA. Give {last_whole_day(signer.ca_end)} or earlier."
        elif self.end > signer.now + signer.longest:
            yield (
                f"{self.until} is too late: the controller manager signs for at most {signer.longest / 3600:g} hours "
                f"({users.DURATION_FLAG}). Give {last_whole_day(signer.now + signer.longest)} or earlier."
            )

    def request(self) -> tuple[str, str]:
        """Return a new private key, and the request for its certificate."""
        key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
        parts = [*((NameOID.ORGANIZATION_NAME, group) for group in self.groups), (NameOID.COMMON_NAME, self.name)]
        subject = x509.Name([x509.NameAttribute(*part) for part in parts])
        request = x509.CertificateSigningRequestBuilder().subject_name(subject).sign(key, hashes.SHA256())
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return private.decode(), request.public_bytes(pem).decode()

    def flaw(self, config: Kubeconfig, ca_pem: str) -> str | None:
        """Tell how a kubeconfig's credential differs from what is asked, if it does."""
        try:
            config.tls_context()
            certificate = certificates.first(config.client_certificate_pem)
        except KubeError:
            return "cannot be used"
        groups = {part.value for part in certificate.subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)}
        end = certificates.end(certificate)
        if not signed_by(certificate, certificates.load(ca_pem)):
            return "is not from the cluster's CA"
        is_same = (certificates.common_name(certificate), groups) == (self.name, set(self.groups))
        if is_same and self._midnight - _EARLIEST_BEFORE_MIDNIGHT <= end <= self._midnight:
            return None
        return f"has the groups [{', '.join(sorted(map(str, groups)))}] and ends at {end:%Y-%m-%d %H:%M} UTC"
