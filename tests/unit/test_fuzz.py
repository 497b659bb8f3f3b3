"""The collection's own parsers let out only its own error, and what they write they read back."""

import contextlib
import json
import ssl

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import names, options, pem, text, versions, x509
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.download import parse_checksum
from ansible_collections.baremetal.kube.plugins.module_utils.cilium import etcd_options, metadata, record
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.clients import protobuf as wire
from ansible_collections.baremetal.kube.plugins.module_utils.cni import subnets
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import effective, envfile, flags
from ansible_collections.baremetal.kube.plugins.module_utils.system import environment, resolver
from ansible_collections.baremetal.kube.plugins.module_utils.system.network import host_port
from ansible_collections.baremetal.kube.plugins.modules.kubelet_envfile import ARGUMENT_SPEC
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import manifest, reference
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import module_options, parsers
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import read
from cryptography import x509 as real_x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given
from hypothesis import strategies as st
from support import pki
from support.generated import json_values, seeded
from support.samples import AUTHORITY, SPELLINGS, VALUES, meaning
from support.tables import rows

PIECES = [
    *"[]{}:,=/@#.-%'\"\\ \t\r\n\0\x85\xa0\ufeff&*!?01²٣aZ",
    *("\udce9", "\udcff\udcfe", "::", "://", "9" * 5000, "1e999", "null", "<<: ", "- ", "!!set ", "!!binary ", "\\U"),
]
# Where, how much is cut out, and what comes in its place.
EDITS = st.lists(
    st.tuples(st.integers(0, 4000), st.sampled_from([0, 0, 1, 3, 4000]), st.sampled_from(["", *PIECES])), max_size=3
)
BYTE_EDITS = st.lists(st.tuples(st.integers(0, 4000), st.integers(0, 2), st.binary(max_size=2)), max_size=3)


def damaged(sample, edits):
    for place, length, piece in edits:
        place %= len(sample) + 1
        sample = sample[:place] + piece + sample[place + length :]
    return sample


def replaced(data, way, value):
    """Return the data with the value in place of what lies at the end of a way through it."""
    if not way or not data or not isinstance(data, (dict, list)):
        return value
    key = list(data if isinstance(data, dict) else range(len(data)))[way[0] % len(data)]
    result = data.copy()
    result[key] = replaced(data[key], way[1:], value)
    return result


WAYS = st.lists(st.integers(0, 7), min_size=1, max_size=5)
KUBECONFIG = pki.kubeconfig(
    {"server": "https://[fd00::1]:6443", "proxy-url": "socks5://p:1", "tls-server-name": "a"}, {"token": "t"}
)
WITH_FILES = pki.kubeconfig(
    {"server": "a", "certificate-authority": "ca"}, {"tokenFile": "t", "client-key-data": "YQ=="}
)
ENV_FILE = '# c\nexport B=\'1\' # d\nA="--v=\\"1 2\\"" \\\n x\n'
RECORD = {
    "Name": "a",
    "IPAddresses": [{"Type": "a", "IP": "::1"}],
    "IPv4AllocCIDR": {"IP": "10.0.0.0", "Mask": "////AA=="},
}
MANIFEST = json.loads(manifest.Manifest(extra_images=["a"], packages={"apt": ["a"]}).text())


def as_bytes(content):
    return content.encode(errors="surrogateescape")


def read_kubeconfig(content):
    return kubeconfig.parse(as_bytes(content), "/none/config")


# A sound text, its parser, and what writes the result as text again.
PARSERS = {
    "a version": ("v1.34.3", versions.parse_version, str),
    "an image": ("r.test:5000/a/b_c:1.2", reference.parse, str),
    "an image by digest": ("app:1@sha256:" + "a" * 64, reference.parse, str),
    "taints": ("a.test/b=c:NoSchedule,d:NoExecute", names.taints, lambda found: ",".join(map(str, found))),
    "addresses": ("10.0.0.5,fd00::5", names.node_ips, ",".join),
    "pod subnets": ("10.1.0.0/24,fd00::/64", subnets.pod_subnets, ",".join),
    "a CIDR": ("::ffff:10.0.0.0/8", parsers.cidr, str),
    "an endpoint": ("https://[fd00::1]:6443", parsers.endpoint, lambda got: host_port(*got) if got[1] else got[0]),
    "a URL": ("https://me:pw@a.test:1/b", parsers.url("https"), str),
    "a file mode": ("u=rw,go=r", options.file_mode, "{:04o}".format),
    "PEM": (AUTHORITY.certificate, lambda given: pem.blocks(given, "CERTIFICATE"), "".join),
    "a duration": ("1h2m3.5s", effective.seconds, None),
    "a resolver file": ("nameserver 10.0.0.1 # a\nsearch b\n", resolver.nameservers, None),
    "a checksum file": ("a" * 64 + " *b/c\n", lambda given: parse_checksum(given, "c"), None),
    "etcd's endpoints": ("https://[fd00::1]:2379,https://a.test:1", etcd_options.endpoints, ",".join),
    "a metadata service's URL": ("http://[::1]:80/", metadata.base_url, str),
    "a kubeconfig in YAML": (yaml.safe_dump(KUBECONFIG), read_kubeconfig, None),
    "a kubeconfig in JSON": (json.dumps(KUBECONFIG), read_kubeconfig, None),
    "an env file to read": (ENV_FILE, environment.as_meant, None),
    "an env file to edit": (ENV_FILE, lambda given: envfile.with_flags(given, "A", ["--v=2"]), str),
    "an env file to clear": (ENV_FILE, lambda given: envfile.without_variable(given, "A"), str),
    "a file's encoding": ("\ufeffa\n", lambda given: (text.given(given), text.decode(as_bytes(given))), None),
}
DOCUMENTS = {
    "a kubeconfig": (KUBECONFIG, read_kubeconfig),
    "a kubeconfig that names files": (WITH_FILES, read_kubeconfig),
    "a Cilium node record": (RECORD, lambda given: record.parse(given.encode())),
    "a bundle's manifest": (MANIFEST, manifest.parse),
}


@rows(("sample", "parse", "write"), PARSERS)
@seeded
@given(edits=EDITS)
def test_damaged_text_is_refused_or_settles(sample, parse, write, edits):
    try:
        found = parse(damaged(sample, edits))
    except KubeError:
        assert edits
    else:
        assert write is None or parse(write(found)) == found


@seeded
@given(WAYS, json_values)
def test_a_document_with_any_value_in_any_place(way, value):
    for sample, parse in DOCUMENTS.values():
        with contextlib.suppress(KubeError):
            assert parse(json.dumps(replaced(sample, way, value))) is not None


@seeded
@given(st.sampled_from(list(SPELLINGS.values())), EDITS)
def test_damaged_variables_are_read_or_each_named(spell, edits):
    variables = {f"kube_{name}": damaged(spell(value), edits) for name, value in VALUES.items()}
    findings = Findings()
    settings = read(variables, variables.get, findings)
    assert all(problem.partition(":")[0] in variables for problem in findings.problems)
    with contextlib.suppress(KubeError):
        meaning(settings)


OPTIONS = {
    "node_ips": "10.0.0.5",
    "labels": "a=b c='d'",
    "taints": "a:NoSchedule",
    "extra_args": "{v: 2, node-labels: a=b}",
}


@seeded
@given(EDITS, st.sampled_from(["v", "node-ip", "node-labels", "register-with-taints", "address"]), json_values)
def test_flags_that_pass_reach_the_kubelet_as_they_are(edits, flag, value):
    for given_options in (
        *({name: damaged(sample, edits)} for name, sample in OPTIONS.items()),
        {"extra_args": {flag: value}},
    ):
        try:
            found = flags.from_options(module_options.read("module", given_options, ARGUMENT_SPEC), Findings(), print)
        except KubeError:
            continue
        assert envfile.gives(envfile.with_flags("", "A", found).encode().decode(), "A", found)


@seeded
@given(st.integers(0, 999), st.integers(0, 59), st.integers(0, 59_999))
def test_a_duration_as_go_prints_it(hours, minutes, milliseconds):
    found = effective.seconds(f"{hours}h{minutes}m{milliseconds / 1000}s")
    assert found == pytest.approx(hours * 3600 + minutes * 60 + milliseconds / 1000, abs=1e-6)


KEY = ec.derive_private_key(7, ec.SECP256R1())
ALTERNATIVES = real_x509.SubjectAlternativeName([real_x509.DNSName("a.test"), pki._host("fd00::1")])
REQUEST = (
    real_x509.CertificateSigningRequestBuilder(real_x509.Name.from_rfc4514_string("CN=a,O=b"))
    .add_extension(ALTERNATIVES, critical=True)
    .sign(KEY, hashes.SHA256())
    .public_bytes(Encoding.DER)
)
CERTIFICATE = ssl.PEM_cert_to_DER_cert(AUTHORITY.issue("a", hosts=["a.test", "fd00::1"]).certificate)


@seeded
@given(BYTE_EDITS)
def test_damaged_der(edits):
    for label, der, parse in (
        ("CERTIFICATE", CERTIFICATE, x509.Certificate),
        ("CERTIFICATE REQUEST", REQUEST, x509.SigningRequest),
    ):
        try:
            found = parse(ssl.DER_cert_to_PEM_cert(damaged(der, edits)).replace("CERTIFICATE", label))
        except KubeError:
            assert edits
        else:
            assert edits or found.alternative_names == ["DNS:a.test", "IP:fd00::1"]


def varint(number):
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7) if number > 0x7F else bytes([number])


def protobuf(fields):
    return b"".join(
        varint(key << 3) + varint(value)
        if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(value)) + value
        for key, values in fields.items()
        for value in values
    )


FIELD_VALUES = st.lists(st.integers(0, 2**64 - 1) | st.binary(max_size=200), min_size=1, max_size=2)


@seeded
@given(st.dictionaries(st.integers(1, 2**29 - 1), FIELD_VALUES, max_size=3), BYTE_EDITS)
def test_protobuf(fields, edits):
    assert wire.fields(protobuf(fields)) == fields
    entry = protobuf({1: [b"key"], 2: [b"value"]})
    try:
        found = wire.string_map(wire.fields(damaged(protobuf({1: [entry]}), edits))[1])
    except KubeError:
        assert edits
    else:
        assert edits or found == {"key": "value"}
