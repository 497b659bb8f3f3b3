"""Throwaway certificates. Like many in real clusters, they lack what strict X.509 checking demands."""

import base64
import datetime
import ipaddress
import json
import ssl
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


class Pair(NamedTuple):
    certificate: str
    key: str

    def write(self, path):
        """Write both to one file, as the kubelet keeps its own."""
        path.write_text(self.certificate + self.key)
        return path

    def server_context(self, directory):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.write(directory / "serving.pem"))
        return context

    def as_user(self):
        return {"client-certificate-data": encoded(self.certificate), "client-key-data": encoded(self.key)}


class Authority:
    def __init__(self, name="test-ca", days=2):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _subject(name)
        extension = x509.BasicConstraints(ca=True, path_length=None)
        self.certificate, self.key = self._sign(self._name, self._key, [extension], days)

    def issue(self, name, groups=(), hosts=(), days=1):
        """Return a certificate for a client or, with hosts, a server. With days=-1 it has expired."""
        extensions = [x509.SubjectAlternativeName([_host(host) for host in hosts])] if hosts else []
        return self._sign(_subject(name, groups), ec.generate_private_key(ec.SECP256R1()), extensions, days)

    def _sign(self, subject, key, extensions, days):
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=2),
            not_valid_after=now + datetime.timedelta(days=days),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        pem = serialization.Encoding.PEM
        key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return Pair(builder.sign(self._key, hashes.SHA256()).public_bytes(pem).decode(), key_pem.decode())


def _subject(name, groups=()):
    parts = [(NameOID.ORGANIZATION_NAME, group) for group in groups] + [(NameOID.COMMON_NAME, name)]
    return x509.Name([x509.NameAttribute(*part) for part in parts])


def _host(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def kubeconfig(cluster, user):
    """Return a kubeconfig of one context, as data."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "tester", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "test", "user": "tester"}}],
        "current-context": "default",
    }


def write_kubeconfig(path, cluster, user):
    path.write_text(json.dumps(kubeconfig(cluster, user)))
    return path
