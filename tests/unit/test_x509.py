import datetime
import hashlib
import ssl

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.x509 import Certificate, certificates
from ansible_collections.baremetal.kube.plugins.plugin_utils import certificates as controller
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given
from hypothesis import strategies as st
from support.generated import seeded
from support.pki import Authority

SIGNER = ec.derive_private_key(7, ec.SECP256R1())


def issue(subject="CN=ca", year=2036, key=SIGNER):
    return x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=issuer"),
        subject_name=x509.Name.from_rfc4514_string(subject),
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=datetime.datetime(1990, 1, 1),
        not_valid_after=datetime.datetime(year, 12, 31, 23, 59, 58),
    ).sign(SIGNER, hashes.SHA256())


CASES = {
    "RSA": ({"key": rsa.generate_private_key(65537, 2048)}, "ca"),
    "Ed25519": ({"key": ed25519.Ed25519PrivateKey.generate()}, "ca"),
    "a node": ({"subject": "CN=system:node:wé,O=system:nodes"}, "system:node:wé"),
    "two attributes in one part": ({"subject": "O=a+CN=longer"}, "longer"),
    "no subject": ({"subject": ""}, ""),
    **{f"the year {year}": ({"year": year}, "ca") for year in (1999, 2049, 2050, 9999)},
}


@pytest.mark.parametrize(("options", "name"), CASES.values(), ids=list(CASES))
def test_it_reads_what_cryptography_reads(options, name):
    issued = issue(**options)
    found = Certificate(issued.public_bytes(Encoding.PEM).decode())
    public_key = issued.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    assert found.pin == f"sha256:{hashlib.sha256(public_key).hexdigest()}"
    assert (found.common_name, found.not_after) == (name, issued.not_valid_after_utc)
    assert controller.pins(found.pem) == [found.pin]
    assert (controller.common_name(issued), controller.end(issued)) == (name, found.not_after)


def test_a_bundle_with_keys_and_windows_line_ends():
    authority = Authority()
    text = "# ours\n" + "".join(authority.issue("old", days=-1)) + authority.certificate
    found = certificates(text.replace("\n", "\r\n"))
    assert [(item.common_name, item.expired) for item in found] == [("old", True), ("test-ca", False)]


def test_a_certificate_cut_anywhere_is_refused():
    der = issue().public_bytes(Encoding.DER)
    for size in range(len(der)):
        with pytest.raises(KubeError):
            Certificate(ssl.DER_cert_to_PEM_cert(der[:size]))


@seeded
@given(st.integers(0, 200), st.binary(min_size=1, max_size=2))
def test_damage_raises_only_our_error(place, damage):
    der = issue().public_bytes(Encoding.DER)
    try:
        Certificate(ssl.DER_cert_to_PEM_cert(der[:place] + damage + der[place + len(damage) :]))
    except KubeError:
        return
