import json
import string
import tomllib

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import transport
from ansible_collections.baremetal.kube.plugins.module_utils.redact import MASK, redact
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import toml_text, yaml_text
from hypothesis import given
from hypothesis import strategies as st
from support.generated import seeded
from support.pki import Authority

# Each holds hunter2. With a parser, the result must still be read by it.
SECRET = {
    "a TOML string": (tomllib.loads, 'password = "a\\"hunter2" # note'),
    "a literal string": (tomllib.loads, "[a.auth]\nidentitytoken='hunter2'"),
    "a long string": (tomllib.loads, 'secret = """\na "b"\nhunter2"""\nnext = 1'),
    "a TOML list": (tomllib.loads, 'Authorization = [\n "a",\n "hunter2",\n]'),
    "an inline table": (tomllib.loads, 'a = {auth = "hunter2", token = 12, use_secret = true}'),
    "a flag inside a string": (tomllib.loads, 'a = ["--token=hunter2", "--token=", "b", "--token hunter2"]'),
    "quotes inside a string": (tomllib.loads, """a = "password = 'hunter2', token=\\"hunter2\\"" """),
    "a bare YAML value": (yaml.safe_load, "a:\n  oidc-client-secret: hunter2 # note\r\n  b: 1"),
    "a password of several words": (yaml.safe_load, "password: my old hunter2\n"),
    "a block of text": (yaml.safe_load, "a:\n  privateKey: |\n    x\n    hunter2\n  b: 1"),
    "a YAML list": (yaml.safe_load, 'Authorization:\n- "a"\n- hunter2\nb: 1'),
    "a doubled quote": (yaml.safe_load, "password: 'a''hunter2'"),
    "a bare argument": (yaml.safe_load, "- name: client-secret\n  value: hunter2\n"),
    "a quoted argument": (yaml.safe_load, '- name: "client-secret"\n  value: "hunter2"\n'),
    "an argument in JSON": (json.loads, '{"name": "client-secret", "value": "hunter2", "apiKey":"hunter2"}'),
    "a URL": (json.loads, '["http://me:a@hunter2@proxy.test:3128"]'),
    "a bootstrap token": (str, "token k7x2mq.hunter2hunter2ab is invalid"),
    "a header": (str, "sent Bearer hunter2hunter2 twice"),
    "a certificate key": (str, "kubeadm join --certificate-key hunter2 --v=2"),
    "an environment": (str, "env API_KEY=hunter2 run"),
    "a cloud's key": (yaml.safe_load, "- name: AWS_SECRET_ACCESS_KEY\n  value: hunter2\n"),
    "a kubelet's password with a comma": (str, 'A="--storage-driver-password=a,b hunter2 --v=2"'),
    "a Python mapping": (str, "it's {'password': 'hunter2'}"),
    "the kubelet's headers as a flag": (str, 'A="--manifest-url-header=\\"X-A:b c,X-B:d hunter2\\" --v=2"'),
    "the same with a space": (str, "kubelet --manifest-url-header 'X-A: hunter2'"),
    "the same in a list": (json.loads, '["--manifest-url-header=X-A:hunter2", "--v=2"]'),
    "the same for kubeadm": (yaml.safe_load, '- name: "manifest-url-header"\n  value: "X-A:hunter2"\n'),
    "the same as a field": (yaml.safe_load, 'staticPodURLHeader:\n  "X-A":\n  - "hunter2"\nb: 1\n'),
    "the same in its log": (str, '"Adding pod URL with HTTP header" URL="http://a.test" header={"X-A":["hunter2"]}'),
    "a signed URL of static pods": (yaml.safe_load, 'staticPodURL: "https://a.test/p?sig=hunter2"'),
    "one with a token for a login": (str, "--manifest-url=https://hunter2@a.test/p"),
    "a log line": (str, 'level=error msg="bad config: password=\\"hunter2\\""'),
    "a line cut short": (str, 'password = "hunter2\nnext'),
    "JSON inside JSON": (json.loads, json.dumps({"a": json.dumps({"password": "hunter2"})})),
}
READABLE = [
    "invalid token: expired",
    "I1225 token.go:12] the token has expired",
    "discovery.bootstrapToken: Invalid value: no CA hash",
    "Basic authentication failed; Bearer authorization is off",
    "the flag --token is required",
    "see https://kubernetes.io:443/docs and kubelet.go",
    'password = ""\nuse_token = false',
    "authorization:\n  mode: Webhook\nautomountServiceAccountToken: false",
    "caCertHashes: [sha256:" + "5a" * 32 + "]",
]


@pytest.mark.parametrize(("parse", "text"), SECRET.values(), ids=list(SECRET))
def test_a_secret_is_masked(parse, text):
    masked = redact(text)
    assert "hunter2" not in masked
    assert redact(masked) == masked
    parse(masked)


@pytest.mark.parametrize("text", READABLE)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_a_private_key_goes_and_its_certificate_stays():
    authority = Authority()
    for key in (authority.key, authority.key[:100]):
        masked = redact(authority.certificate + key)
        assert masked.startswith(authority.certificate)
        assert key.splitlines()[1] not in masked


def test_a_given_secret_goes_in_each_spelling():
    secret = 'é"\\hunter2'
    assert redact(f"{secret} {json.dumps(secret)} {secret!r}", [secret, "", "*"]) == f"{MASK} \"{MASK}\" '{MASK}'"
    assert yaml.safe_load(redact("a: hunter2\n", ["hunter2"])) == {"a": MASK}


# A pattern that backtracks needs hours for these, so the test needs no clock.
@pytest.mark.parametrize(
    "piece", ['"', "'", '"" ', '\\"', " ", "\n", "- ", "://a:", 'token=["', "token:\n- ", "'a", "a"]
)
def test_long_repeats_are_no_harder_than_other_text(piece):
    for start in ("password = [", "password: "):
        assert redact(start + piece * (100_000 // len(piece))).startswith("password")


WORDS = [*"\"'\\=:[]{},#@ \n-", "token", "password", "--token ", "Bearer ", "a", "12", "://", " = ", ": ", '"""']
PROSE = st.lists(st.sampled_from(WORDS), max_size=8).map("".join)
NAMES = st.sampled_from(["password", "auth", "Authorization", "a.b_token", "certificateKey", "client-key-data"])
SECRETS = st.tuples(PROSE, st.text(string.printable, max_size=4)).map("hunter2".join)


@seeded
@given(NAMES, SECRETS | st.lists(SECRETS, min_size=1, max_size=2), st.lists(PROSE, max_size=3))
def test_documents_lose_their_secrets_and_keep_their_shape(name, secret, others):
    document = {"before": others, "table": {name: secret, "after": 1}}
    for text, parse in (
        (toml_text.dump(document), tomllib.loads),
        (yaml_text.dump_all([document]), yaml.safe_load),
        (json.dumps(document), json.loads),
    ):
        masked = redact(text)
        found = parse(masked)
        assert "hunter2" not in masked
        assert (len(found["before"]), found["table"]["after"]) == (len(others), 1)
        assert redact(masked) == masked


@seeded
@given(st.binary(max_size=20))
def test_any_bytes_can_be_sealed_packed_and_shown(data):
    text = data.decode(errors="surrogateescape")
    assert transport.unseal(transport.seal(text, "key"), "key") == text
    assert transport.unpack(transport.pack(text)) == text
    redact(text).encode()
