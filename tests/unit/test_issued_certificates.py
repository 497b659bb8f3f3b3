"""Signing a kubelet's certificates, renewing them, and judging the requests of others."""

import base64
import datetime
import functools
import ipaddress
import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import serving
from ansible_collections.baremetal.kube.plugins.module_utils.cluster.serving import Allowed
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.identity import credentials
from ansible_collections.baremetal.kube.plugins.module_utils.x509 import Certificate, SigningRequest
from ansible_collections.baremetal.kube.plugins.plugin_utils import certificates, signing
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import identity
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import Cluster
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import issued, kubelet
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID
from hypothesis import given
from hypothesis import strategies as st
from support import nodes, probes
from support.generated import seeded
from support.tables import assert_only, rows

OWN = "CN=system:node:n1,O=system:nodes"
NAMES = ["DNS:n1", "IP:10.0.0.5"]
NODE_KEY = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))
CA_KEY, OTHER_KEY = (ec.derive_private_key(number, ec.SECP256R1()) for number in (7, 8))
KEYS = {"RSA": rsa.generate_private_key(65537, 2048), "EC": CA_KEY, "Ed25519": ed25519.Ed25519PrivateKey.generate()}
NOW = datetime.datetime.now(datetime.UTC)


def finished(builder, key):
    digest = None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(key, digest).public_bytes(Encoding.PEM).decode()


def alternative(names):
    kinds = {
        "DNS": x509.DNSName,
        "IP": lambda text: x509.IPAddress(ipaddress.ip_address(text)),
        "URI": x509.UniformResourceIdentifier,
    }
    return x509.SubjectAlternativeName([kinds[kind](text) for kind, text in (name.split(":", 1) for name in names)])


def request(subject=OWN, names=(), key=NODE_KEY, critical=False):
    builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(subject))
    return finished(builder.add_extension(alternative(names), critical) if names else builder, key)


def certificate(subject=OWN, names=(), start=-1, end=364, key=NODE_KEY, signer=CA_KEY):
    """`start` and `end` are days from now."""
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=ca"),
        subject_name=x509.Name.from_rfc4514_string(subject),
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=NOW + datetime.timedelta(start),
        not_valid_after=NOW + datetime.timedelta(end),
    )
    return finished(builder.add_extension(alternative(names), False) if names else builder, signer)


def authority(key=CA_KEY, end=3650):
    return certificate("CN=ca", start=-400, end=end, key=key, signer=key)


def private(key):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def spec(**variables):
    return nodes.rendered(kubelet_identity="issued", **variables).spec


def signed(use, key=CA_KEY, end=3650, pem=None, **variables):
    signer = signing.Authority(authority(key, end), private(key))
    return x509.load_pem_x509_certificate(signer.sign(spec(**variables), use, pem or request()).encode())


def extension(found, kind):
    return next((item.value for item in found.extensions if isinstance(item.value, kind)), None)


@rows("key", KEYS)
def test_any_kind_of_ca_signs_the_nodes_own_key(key):
    found = signed("client", key)
    pem = found.public_bytes(Encoding.PEM).decode()
    assert found.public_key() == NODE_KEY.public_key()
    assert signing.signed_by(certificates.first(pem), certificates.load(authority(OTHER_KEY) + authority(key)))
    assert not signing.signed_by(certificates.first(pem), certificates.load(authority(OTHER_KEY)))


USES = {
    "client": ("client", ExtendedKeyUsageOID.CLIENT_AUTH, None),
    "serving": ("serving", ExtendedKeyUsageOID.SERVER_AUTH, ["DNS:n1", "DNS:n1.test", "IP:10.0.0.5", "IP:fd00::5"]),
}


@rows(("use", "usage", "names"), USES)
def test_a_certificate_says_what_the_inventory_says_whatever_was_asked(use, usage, names):
    greedy = request("CN=admin,O=system:masters", ["DNS:kubernetes"])
    found = signed(use, pem=greedy, ip_family="dual", node_dns_names="n1.test,n1")
    assert found.subject.rfc4514_string() == OWN
    assert list(extension(found, x509.ExtendedKeyUsage)) == [usage]
    assert extension(found, x509.SubjectAlternativeName) == (names and alternative(names))
    assert not extension(found, x509.BasicConstraints).ca
    assert not extension(found, x509.KeyUsage).key_cert_sign


def test_a_life_is_as_asked_and_within_the_cas():
    short = signed("client", kubelet_certificate_ttl=3600)
    assert short.not_valid_after_utc - short.not_valid_before_utc == datetime.timedelta(minutes=65)
    assert signed("client", end=3).not_valid_after_utc == Certificate(authority(end=3)).not_after


UNUSABLE = {
    "another key": (authority(), private(OTHER_KEY), "is not the key of"),
    "no key": (authority(), "secret", "not a PEM private key"),
    "an expired CA": (authority(end=-1), private(CA_KEY), "expired on"),
}


@rows(("pem", "key", "message"), UNUSABLE)
def test_a_ca_that_cannot_sign_is_refused(pem, key, message):
    with pytest.raises(KubeError, match=message):
        signing.Authority(pem, key)


def test_a_key_in_another_form_is_refused_and_not_shown():
    with pytest.raises(KubeError, match="neither a PEM private key") as refusal:
        nodes.settings(signing_ca_key="c2VjcmV0" * 50)
    assert "c2VjcmV0" not in str(refusal.value)


def der_of(pem):
    return base64.b64decode("".join(pem.splitlines()[1:-1]))


def pem_of(der, header=""):
    body = base64.encodebytes(der).decode()
    return f"-----BEGIN CERTIFICATE REQUEST-----\n{header}{body}-----END CERTIFICATE REQUEST-----\n"


def test_a_request_must_be_signed_by_its_own_key():
    with pytest.raises(KubeError, match="not signed by its own key"):
        signed("client", pem=pem_of(der_of(request())[:-8] + bytes(8)))


FOREIGN = {
    "another node": ("client", request("CN=system:node:n2,O=system:nodes")),
    "another group too": ("client", request(f"{OWN},O=system:masters")),
    "a second common name": ("client", request(f"CN=admin,{OWN}")),
    "names in a client's": ("client", request(names=NAMES)),
    "the API server's name": ("serving", request(names=[*NAMES, "DNS:kubernetes"])),
}


@rows(("use", "pem"), FOREIGN)
def test_a_host_gets_only_its_own_requests_signed(use, pem):
    own = {"client": request(), "serving": request(names=NAMES)}
    signing.require_own(spec(), own)
    with pytest.raises(KubeError, match=f"{use} request is not for n1"):
        signing.require_own(spec(), {**own, use: pem})


def holding(client=None, serving=None, ca=None, published=None, **found):
    """An issued worker, in a cluster that publishes these CAs."""
    held = {
        "directory": credentials.DISK_DIR,
        "server": f"https://{probes.ENDPOINT}",
        "client": certificate(**client or {}),
        "serving": certificate(**{"names": NAMES, **(serving or {})}),
        "ca": ca or authority(),
        **found,
    }
    pins = [Certificate(pem).pin for pem in published or [authority()]]
    enrolment = probes.member("issued", credentials=held, ca_hashes=[Certificate(held["ca"]).pin])
    return {"enrolment": enrolment, "within": probes.cluster(ca_hashes=pins)}


OLD = {"start": -300}
RENEWALS = {
    "a new node": ({}, "the node is new"),
    "fresh certificates": (holding(), None),
    "an emptied tmpfs": ({"enrolment": probes.member("issued", credentials={"directory": "/"})}, "missing"),
    "an expired one": (holding({**OLD, "end": -1}), "the client certificate expired on"),
    "before the window": (holding({**OLD, "end": 91}), None),
    "inside the window": (holding(serving={**OLD, "end": 89}), "the serving certificate expires on"),
    "no window": ({**holding({**OLD, "end": 1}), "kubelet_certificate_renew_before": 0}, None),
    "a signer that gives less than the window": (holding({"end": 9}), None),
    "half of such a life": (holding({"start": -6, "end": 4}), "the client certificate expires on"),
    "a CA that ends with them": (holding({**OLD, "end": 9}, {**OLD, "end": 9}, authority(end=9)), None),
    "names in another order": (holding(serving={"names": NAMES[::-1]}), None),
    "a new address": (holding(serving={"names": ["DNS:n1", "IP:10.0.0.6"]}), "names or addresses changed"),
    "a new name": ({**holding(), "node_dns_names": "n1.test"}, "names or addresses changed"),
    "another subject": (holding({"subject": "CN=system:node:n2"}), "another subject or issuer"),
    "another issuer of the same name": (holding({"signer": OTHER_KEY}), "another subject or issuer"),
    "another CA": (holding(published=[authority(OTHER_KEY)]), "the CA changed"),
    "a second CA to trust": (holding(published=[authority(), authority(OTHER_KEY)]), "the CA changed"),
    "once it is trusted": (
        holding(ca=authority() + authority(OTHER_KEY), published=[authority(), authority(OTHER_KEY)]),
        None,
    ),
    "a move to the tmpfs": ({**holding(), "kubelet_credentials_tmpfs": True}, "directory or the endpoint"),
    "a new endpoint": ({**holding(), "api_endpoint": "lb.test"}, "directory or the endpoint"),
}


@rows(("options", "reason"), RENEWALS)
def test_certificates_are_issued_again_only_for_a_reason(options, reason):
    found = identity.reissue_reason(probes.plan(kubelet_identity="issued", **options).node)
    assert_only(filter(None, [found]), reason)


OWN_CA = {"signing_ca_cert": authority(), "signing_ca_key": private(CA_KEY)}
ALONE = {"within": Cluster(exists=True, obstacle="down")}
TOLD = {"api_endpoint": "api.test", "version": "1.34.3", "pod_subnets": "10.8.0.0/16", "service_subnets": "10.9.0.0/16"}
SIGNERS = {
    "the cluster": ({}, None),
    "nothing": (ALONE, "nothing can sign them"),
    "nothing, while none is due": ({**holding(), **ALONE, "api_endpoint": "api.test"}, None),
    "half a CA": ({"signing_ca_cert": authority()}, "Give both"),
    "another cluster's CA": (OWN_CA, "is not the CA of the cluster"),
    "a CA before its cluster": ({**OWN_CA, "within": Cluster(init_host="cp1", api_host="cp1")}, "yet to be made"),
    "a CA alone": ({**OWN_CA, **ALONE}, "No control plane tells this host"),
    "a CA and the cluster's facts": ({**OWN_CA, **ALONE, **TOLD}, None),
    "a name too long for a certificate": ({"node_name": "n" * 53}, "52 characters at most"),
}


@rows(("options", "problem"), SIGNERS)
def test_who_signs(options, problem):
    assert_only(probes.plan(kubelet_identity="issued", **{"version": "1.34.3", **options}).problems, problem)


def element(tag, *parts):
    body = b"".join(parts)
    return bytes([tag, *[0x81] * (len(body) > 127), len(body)]) + body


def with_a_trailing_field():
    """A request whose extension has one field more than it should. Go reads the first value and skips the rest."""
    sequence = functools.partial(element, 0x30)
    values = [element(0x04, alternative(names).public_bytes()) for names in (["DNS:kubernetes"], NAMES)]
    extensions = sequence(sequence(bytes.fromhex("0603551d11"), *values))
    attribute = sequence(bytes.fromhex("06092a864886f70d01090e"), element(0x31, extensions))
    subject = x509.Name.from_rfc4514_string(OWN).public_bytes()
    return pem_of(sequence(sequence(element(0x02, b"\0"), subject, sequence(), element(0xA0, attribute))))


GOOD, BAD = request(names=NAMES), request(names=["DNS:kubernetes"])
OBJECTIONS = {
    "as the inventory has it": (GOOD, {}, None),
    "some of its names": (request(names=NAMES[1:]), {}, None),
    "from another node": (GOOD, {"username": "system:node:n2"}, "requested by system:node:n2"),
    "from outside the group": (GOOD, {"groups": ["system:authenticated"]}, "requested by"),
    "for another node": (request("CN=system:node:n2,O=system:nodes", NAMES), {}, "its subject"),
    "for a client too": (GOOD, {"usages": ["server auth", "client auth"]}, "client auth"),
    "a foreign address": (request(names=[*NAMES, "IP:10.96.0.1"]), {}, "it names IP:10.96.0.1"),
    "a URI": (request(names=[*NAMES, "URI:spiffe://a"]), {}, "it names other:"),
    "no name": (request(), {}, "it names nothing"),
    "no request": ("hello", {}, "not a readable"),
    "a second block after one with a header": (pem_of(der_of(BAD), "A-B: c\n\n") + GOOD, {}, "not a readable"),
    "a block that does not start its line": (f"#{GOOD}{BAD}", {}, "not a readable"),
    "an extension with a trailing field": (with_a_trailing_field(), {}, "it names DNS:kubernetes"),
}


@rows(("pem", "fields", "reason"), OBJECTIONS)
def test_a_serving_request_is_approved_only_as_the_inventory_has_it(pem, fields, reason):
    asked = {
        "request": base64.b64encode(pem.encode()).decode(),
        "username": "system:node:n1",
        "groups": ["system:nodes"],
        "usages": ["digital signature", "server auth"],
        **fields,
    }
    assert_only(filter(None, [serving.objection(asked, "n1", NAMES)]), reason)


_names = st.from_regex(r"DNS:[a-z*][a-z0-9.-]{0,60}", fullmatch=True) | st.ip_addresses().map("IP:{}".format)


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(["CN", "O", "OU"]), st.text("abé:", min_size=1, max_size=30)), max_size=4),
    st.lists(_names, max_size=8),
    st.sampled_from(list(KEYS)),
    st.booleans(),
)
def test_a_request_is_read_as_cryptography_reads_it(parts, names, key, critical):
    pem = request(",".join(map("=".join, parts)), names, KEYS[key], critical)
    found, subject = SigningRequest(pem), x509.load_pem_x509_csr(pem.encode()).subject
    assert found.common_names == [part.value for part in subject if part.rfc4514_attribute_name == "CN"]
    assert found.organizations == [part.value for part in subject if part.rfc4514_attribute_name == "O"]
    assert found.alternative_names == names


def test_a_request_cut_anywhere_is_refused():
    for size in range(len(der_of(GOOD))):
        with pytest.raises(KubeError):
            SigningRequest(pem_of(der_of(GOOD)[:size]))


@seeded
@given(st.integers(0, len(der_of(GOOD)) - 1), st.binary(min_size=1, max_size=2))
def test_a_damaged_request_that_passes_names_nothing_foreign_to_cryptography(place, damage):
    der = der_of(GOOD)
    pem = pem_of(der[:place] + damage + der[place + len(damage) :])
    asked = {"request": base64.b64encode(pem.encode()), "username": "system:node:n1", "groups": ["system:nodes"]}
    try:
        names = extension(x509.load_pem_x509_csr(pem.encode()), x509.SubjectAlternativeName)
    except (ValueError, x509.InvalidVersion, x509.UnsupportedGeneralNameType):
        names = None
    assert serving.objection(asked, "n1", NAMES) or set(names or ()) <= set(alternative(NAMES))


def test_the_kubeconfig_embeds_all_under_one_name():
    text = credentials._kubeconfig("https://api.test", {"ca": authority(), "client": certificate()}, private(NODE_KEY))
    found, document = kubeconfig.parse(text.encode(), "/none"), json.loads(text)
    assert (found.server, found.client_key_pem) == ("https://api.test", private(NODE_KEY))
    assert Certificate(found.ca_pem).common_name == "ca"
    assert [item["name"] for key in ("clusters", "users", "contexts") for item in document[key]] == ["default"] * 3
    assert document["current-context"] == "default"


CLOSED = {"authorization": {"mode": "Webhook"}, "readOnlyPort": 0}
AUTHENTICATION = {"anonymous": {"enabled": False}, "webhook": {"enabled": True}}
HARDENED = {
    **CLOSED,
    "authentication": AUTHENTICATION,
    "tlsMinVersion": "VersionTLS13",
    "kubeReserved": {"cpu": "200m", "memory": "300Mi"},
}
APPLIANCE = {
    "hairpinMode": "none",
    "enableControllerAttachDetach": False,
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "volumePluginDir": "/var/lib/kubelet/no-volume-plugins",
}
PROFILES = {
    "a profile can be overridden": (
        {"kubelet_profile": "hardened", "kubelet_config": {"kubeReserved": {"cpu": "1"}, "tlsMinVersion": None}},
        {"kubeReserved": {"cpu": "1", "memory": "300Mi"}, "tlsMinVersion": None},
    ),
    "the default sets none of it": ({}, dict.fromkeys({**HARDENED, **APPLIANCE})),
    "hardened leaves iptables be": ({"kubelet_profile": "hardened"}, {**HARDENED, **dict.fromkeys(APPLIANCE)}),
    "an appliance": ({"kubelet_profile": "appliance"}, {**HARDENED, **APPLIANCE}),
    "name servers keep their order": (
        {"kubelet_config": {"clusterDNS": "10.0.0.9,10.0.0.2"}},
        {"clusterDNS": ["10.0.0.9", "10.0.0.2"]},
    ),
}


@pytest.mark.parametrize("kind", ["kubeadm", "issued"])
@rows(("variables", "expected"), PROFILES)
def test_profiles(kind, variables, expected):
    found = kubelet.config(nodes.rendered(kubelet_identity=kind, **variables))
    assert {key: found.get(key) for key in expected} == expected


def test_an_issued_kubelet_is_closed_and_serves_its_own_certificate():
    assert json.loads(issued.config_file(nodes.rendered(kubelet_identity="issued")).content) == {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        **CLOSED,
        "authentication": {**AUTHENTICATION, "x509": {"clientCAFile": paths.CLUSTER_CA}},
        "tlsCertFile": "/var/lib/kubelet/credentials/serving.crt",
        "tlsPrivateKeyFile": "/var/lib/kubelet/credentials/serving.key",
        "clusterDNS": ["10.96.0.10"],
        "clusterDomain": "cluster.local",
    }


def test_an_issued_kubelet_follows_its_cluster_and_its_tmpfs():
    networking = {"podSubnet": "fd00:1::/56", "serviceSubnet": "fd00:2::/112", "dnsDomain": "prod.test"}
    within = probes.cluster(configuration={"networking": networking})
    planned = probes.plan(within=within, kubelet_identity="issued", kubelet_credentials_tmpfs=True)
    found = json.loads(issued.config_file(planned.documents).content)
    assert (found["clusterDNS"], found["clusterDomain"]) == (["fd00:2::a"], "prod.test")
    assert found["tlsPrivateKeyFile"].startswith("/run/")


def test_an_issued_kubelet_starts_only_with_credentials_and_only_a_path():
    rendered = nodes.rendered(kubelet_identity="issued")
    unit = next(file.content for file in kubelet.files(rendered) if "kubelet.service.d" in file.path)
    words = unit.rpartition("ExecStart=")[2].replace("\\\n", "").split()
    assert f"ConditionPathExists={paths.KUBELET_KUBECONFIG}" in unit
    assert [word.partition("=")[0] for word in words[:-1]] == [
        *("/usr/bin/env", "-i", "PATH", paths.KUBELET),
        *("--kubeconfig", "--root-dir", "--config", "--config-dir"),
    ]
    assert kubelet.config(rendered)["containerRuntimeEndpoint"] == f"unix://{paths.CONTAINERD_SOCKET}"


def test_only_a_kubeadm_kubelet_asks_the_cluster_for_its_serving_certificate():
    asking = {"kubelet_identity": "issued", "kubelet_serving_csr": True}
    assert probes.plan(**asking).summary().node_object.serving is None
    assert probes.plan(**asking, control_plane=True).summary().node_object.serving == Allowed(NAMES, is_awaited=True)
