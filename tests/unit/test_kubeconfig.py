import json
import sys

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.clients import document, kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.system import commands
from ansible_collections.baremetal.kube.plugins.module_utils.text import MAX_BYTES
from support import pki

SERVER, SECRET = "https://api.invalid:6443", "hunter2"
AUTHORITY = pki.Authority()
PAIR = AUTHORITY.issue("me")
CA = {"certificate-authority-data": pki.encoded(AUTHORITY.certificate)}
DATA = pki.kubeconfig({"server": SERVER, **CA}, PAIR.as_user())
YAML = yaml.safe_dump(DATA)
EXPECTED = kubeconfig.Kubeconfig(SERVER, AUTHORITY.certificate, PAIR.certificate, PAIR.key)


def having(cluster=None, user=None, **top):
    return json.dumps({**pki.kubeconfig({"server": SERVER, **(cluster or {})}, user or {}), **top})


FORMS = {
    "JSON": json.dumps(DATA, indent="\t").encode(),
    "YAML": YAML.encode(),
    "BOM and CRLF": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16, as PowerShell redirects": YAML.encode("utf-16"),
    "document markers": f"---\n{YAML}---\n".encode(),
    "one context and no current one": YAML.replace("current-context: default", "").encode(),
    "a number as a name": YAML.replace("default", "7").encode(),
    "a date as a name": YAML.replace("default", "2026-01-02").encode(),
    "a version as a name": YAML.replace("default", "1.30").encode(),
    "no scheme": YAML.replace(SERVER, "api.invalid:6443/").encode(),
    "an alias": ("x: &name tester\n" + YAML.replace("tester", "*name")).encode(),
}

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "broken YAML": (f"a: b\ntoken: {SECRET}: x", r"valid YAML \(line 2\)"),
    "a value unfit for its tag": (f"token: !!bool {SECRET}", "valid YAML"),
    "a Python tag": ("a: !!python/name:os.getcwd", "valid YAML"),
    "a bad escape": ('a: "\\UFFFFFFFF"', "valid YAML"),
    "a Markdown fence": (f"```yaml\n{YAML}```", "copied from Markdown"),
    "a space from a web page": (YAML.replace("kind: ", "kind:\xa0"), "has U.00A0 in place"),
    "a tab": (YAML.replace("    server", "\tserver"), "a tab there"),
    "aliases that nest": ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "nested more"),
    "just text": (SECRET, "not a mapping"),
    "deep JSON": ("[" * 40 + "]" * 40, "nested more than"),
    "endless JSON": ("[" * 100_000, "nested more than"),
    "deep YAML": ("a: " + "[" * 100_000, "nested more than"),
    "aliases that multiply": (ALIASES, "its aliases"),
    "an alias inside itself": ("a: &a [*a]", "its aliases"),
    "an unknown context": (having(**{"current-context": "x"}), "no context 'x'. Its contexts are: 'default'"),
    "no contexts": ("kind: Config", "no current-context"),
    "users as a mapping": (having(users={"a": SECRET}), "not a list of named entries"),
    "two users of one name": (having(users=DATA["users"] * 2), "same name"),
    "a bad port": (having({"server": "https://a:b"}), "not a URL"),
    "a password in the server": (having({"server": f"https://a:{SECRET}@b"}), "user name in the URL"),
    "an unknown kind of proxy": (having({"proxy-url": f"ftp://a:{SECRET}@b"}), "proxy-url is not"),
    "insecure with an authority": (having({**CA, "insecure-skip-tls-verify": True}), "Keep one"),
    "insecure as text": (having({"insecure-skip-tls-verify": "false"}), "true or false"),
    "data and file": (having({**CA, "certificate-authority": "ca.crt"}), "Keep one"),
    "a missing file": (having({"certificate-authority": "ca.crt"}), "/none/ca.crt: No such file"),
    "a key in place of its file": (
        having(user={"client-key": f"LS0tLS{SECRET}"}),
        "looks like client-key-data",
    ),
    "not base64": (having(user={"client-key-data": f"{SECRET}!"}), "not PEM in base64"),
    "not PEM": (having(user={"client-key-data": pki.encoded(SECRET)}), "no plain PEM private key"),
    "a key alone": (having(user={"client-key-data": pki.encoded(PAIR.key)}), "needs both"),
    "a token of two lines": (having(user={"token": f"{SECRET}\nx"}), "line breaks"),
    "a credential program": (having(user={"exec": {"args": [SECRET]}}), "`exec`, which is not supported"),
    "impersonation": (having(user={"as": "other"}), "`as`, which is not supported"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=list(FORMS))
def test_forms(content):
    assert kubeconfig.parse(content, "config") == EXPECTED


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused_without_quoting_a_secret(text, message):
    with pytest.raises(KubeError, match=f"^Cannot use the kubeconfig /none/config: .*{message}") as error:
        kubeconfig.parse(text.encode(), "/none/config")
    assert SECRET not in str(error.value)


def test_relative_files_and_a_combined_certificate(tmp_path):
    (tmp_path / "ca.crt").write_text(f"Größe\n{AUTHORITY.certificate}", newline="\r\n")
    PAIR.write(tmp_path / "both.pem")
    user = {"client-certificate": "both.pem", "client-key": "./both.pem"}
    (tmp_path / "config").write_text(having({"certificate-authority": "ca.crt"}, user))
    assert kubeconfig.load(tmp_path / "config") == EXPECTED


def test_repr_has_no_secret():
    text = having({"proxy-url": f"http://a:{SECRET}@b"}, {"token": SECRET, "password": SECRET, **PAIR.as_user()})
    shown = repr(kubeconfig.parse(text.encode(), "config"))
    assert SECRET not in shown
    assert "BEGIN" not in shown


def test_host_without_a_yaml_reader(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    monkeypatch.setattr(commands, "which", lambda _: None)
    assert kubeconfig.parse(FORMS["JSON"], "config") == EXPECTED
    assert kubeconfig.parse(FORMS["YAML"], "config") == EXPECTED
    with pytest.raises(document.Unsupported, match=r"Install PyYAML .* or kubectl"):
        kubeconfig.parse(b"# Edited by hand\n" + FORMS["YAML"], "config")


def test_a_file_that_is_too_large_is_refused(tmp_path):
    (tmp_path / "config").write_text("#" * (MAX_BYTES + 1))
    with pytest.raises(KubeError, match="larger than 4 MiB"):
        kubeconfig.load(tmp_path / "config")
