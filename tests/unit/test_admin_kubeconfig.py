"""Adding a cluster to a kubeconfig on the controller, and finding it there again."""

import functools
import json
import os

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.x509 import Certificate
from ansible_collections.baremetal.kube.plugins.plugin_utils import admin_kubeconfig, api_context
from support import pki
from support.modules import outcome
from support.tables import assert_only, rows

AUTHORITY, OTHER = pki.Authority(), pki.Authority()
SERVER = "https://api.test:6443"
KUBEADMS = "kubernetes-admin@kubernetes"


def admin_conf(days=300, server=SERVER, authority=AUTHORITY):
    """As kubeadm writes it."""
    cluster = {"server": server, "certificate-authority-data": pki.encoded(authority.certificate)}
    document = pki.kubeconfig(cluster, authority.issue("kubernetes-admin", days=days).as_user())
    document["clusters"][0]["name"], document["users"][0]["name"] = "kubernetes", "kubernetes-admin"
    document["contexts"] = [{"name": KUBEADMS, "context": {"cluster": "kubernetes", "user": "kubernetes-admin"}}]
    return yaml.safe_dump({**document, "current-context": KUBEADMS})


OFFERED = admin_conf()
THEIRS = """\
apiVersion: v1
kind: Config
current-context: prod
preferences: {colors: true}
extensions:
- {name: tool, extension: {port: 8080, ratio: 1.50, mode: 0644, word: "y", text: '1e3', day: 2026-01-02}}
clusters:
- {name: kubernetes, cluster: &place {server: "https://prod.test", certificate-authority: ../ca.crt}}
- {name: stage, cluster: {<<: *place, server: "https://stage.test"}}
users:
- {name: kubernetes-admin, user: {exec: {command: login, args: ["--port", "8000"], env: null}}}
contexts:
- {name: prod, context: {cluster: kubernetes, user: kubernetes-admin, namespace: shop}}
- {name: stage, context: {cluster: stage, user: kubernetes-admin}}
- {name: kubernetes-admin@kubernetes, context: {cluster: kubernetes, user: kubernetes-admin}}
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config"


def stored(path, text=OFFERED, check_mode=False):
    changes = Changes(check_mode)
    result = outcome(functools.partial(admin_kubeconfig.store, str(path)), text, changes)
    assert "client-key" not in str(result)
    return {**result, "warnings": changes.warnings}


def mode(path):
    return path.stat().st_mode & 0o777


def credential(text):
    return kubeconfig.parse(text.encode(), "/none")


def contexts(path):
    return list(kubeconfig.places(str(path))[1])


def test_a_new_file_is_private_and_usable_and_written_once(tmp_path):
    path = tmp_path / "new" / "admin.conf"
    predicted = stored(path, None, check_mode=True)
    assert not path.parent.exists()
    assert stored(path) == predicted
    assert (kubeconfig.load(path), mode(path), mode(path.parent)) == (credential(OFFERED), 0o600, 0o700)
    assert yaml.safe_load(path.read_text())["current-context"] == contexts(path)[0]
    assert not stored(path, admin_conf())["changed"]


SAVED = {
    "YAML": THEIRS.encode(),
    "by Windows": THEIRS.replace("\n", "\r\n").encode("utf-16"),
    "JSON": json.dumps(yaml.safe_load(THEIRS), indent="\t", default=str).encode(),
    "with no current context": THEIRS.replace("current-context: prod", "current-context: ''").encode(),
}


@rows("content", SAVED)
def test_all_else_in_the_file_stays(path, content):
    path.write_bytes(content)
    before = json.loads(content) if content.startswith(b"{") else yaml.safe_load(content)
    predicted = stored(path, check_mode=True)
    assert path.read_bytes() == content
    assert stored(path) == predicted
    after = yaml.safe_load(path.read_text())
    *_, ours = (after[section].pop()["name"] for section in ("clusters", "users", "contexts"))
    assert after == before
    assert kubeconfig.load(kubeconfig.InContext(str(path), ours)) == credential(OFFERED)
    assert_only(predicted["warnings"], f"use-context {ours}")
    assert (list(path.parent.iterdir()), stored(path)["changed"]) == ([path], False)


def test_values_keep_their_spelling_and_comments_a_copy(path):
    path.write_text(text := "# Mine\n" + THEIRS)
    warning = stored(path)["warnings"][-1]
    (copy,) = path.parent.glob("*.bak")
    assert (copy.read_text(), mode(copy), str(copy) in warning) == (text, 0o600, True)
    lines = set(map(str.strip, path.read_text().splitlines()))
    assert {"ratio: 1.50", "mode: 0644", 'word: "y"', "text: '1e3'"} <= lines


SECOND = {"its own CA": {"authority": OTHER}, "the same CA": {}}


@rows("options", SECOND)
def test_two_clusters_named_kubernetes_do_not_clash(path, options):
    texts = [OFFERED, admin_conf(server="https://two.test", **options)]
    assert [stored(path, text)["changed"] for text in texts * 2] == [True, True, False, False]
    found = [kubeconfig.load(kubeconfig.InContext(str(path), name)) for name in contexts(path)]
    assert [*found, kubeconfig.load(path)] == list(map(credential, [*texts, OFFERED]))


def test_a_copy_of_admin_conf_is_left_as_it_is_and_made_private(path):
    path.write_text(present := admin_conf())
    path.chmod(0o644)
    assert stored(path)["changed"]
    assert (path.read_text(), mode(path), list(path.parent.iterdir())) == (present, 0o600, [path])


WRITERS = {"a copy of admin.conf": lambda path, text: path.write_text(text), "our entries": stored}


@rows("write", WRITERS)
def test_a_credential_that_ends_soon_is_renewed_in_place(path, write):
    write(path, admin_conf(days=20))
    document = yaml.safe_load(path.read_text())
    document["contexts"][0]["context"]["namespace"] = "shop"
    path.write_text(yaml.safe_dump(document))
    assert stored(path)["warnings"] == []
    assert kubeconfig.load(path) == credential(OFFERED)
    assert yaml.safe_load(path.read_text())["contexts"] == document["contexts"]


@rows("write", WRITERS)
def test_a_cluster_made_anew_at_the_same_address_becomes_current(path, write):
    write(path, earlier := admin_conf(authority=OTHER))
    stored(path)
    assert kubeconfig.load(path) == credential(OFFERED)
    assert kubeconfig.load(kubeconfig.InContext(str(path), contexts(path)[0])) == credential(earlier)


UNREADABLE = {
    "notes": (b"my notes", "not a kubeconfig"),
    "another document": (b"kind: Pod\n", "not a kubeconfig"),
    "other settings": (b"theme: dark\n", "not a kubeconfig"),
    "broken YAML": (b"users: [hunter2", "not valid YAML"),
    "Latin-1": (b"kind: Config # caf\xe9", "Line 1 is not UTF-8"),
    "two files in one": ((OFFERED * 2).encode(), "is given twice"),
    "two documents": (f"{THEIRS}---\n{THEIRS}".encode(), "2 YAML documents"),
    "a section of another shape": (b"kind: Config\nusers: {a: hunter2}", "not a list"),
    "an entry of another shape": (b"kind: Config\nusers: [{name: a, user: hunter2}]", "not a mapping"),
}


@rows(("content", "cause"), UNREADABLE)
def test_a_file_that_cannot_be_added_to_is_refused_and_left(path, content, cause):
    path.write_bytes(content)
    (problem,) = admin_kubeconfig.problems(str(path))
    assert (cause in problem, "hunter2" in problem) == (True, False)
    assert (stored(path)["msg"], path.read_bytes()) == (problem, content)


def test_a_path_that_cannot_be_written_is_refused(path):
    assert_only(admin_kubeconfig.problems(str(path / "a/b")), None)
    os.mkfifo(path)
    assert_only(admin_kubeconfig.problems(str(path)), "not a regular file")
    assert_only(admin_kubeconfig.problems(str(path / "a/b")), "is not a directory")


PIN, OTHER_PIN = (Certificate(authority.certificate).pin for authority in (AUTHORITY, OTHER))
TWO = "https://two.test:6443"
# The file's current context is the other cluster's.
CHOICES = {
    "by the control planes' CA": (([PIN], None, []), SERVER),
    "by the endpoint": (([], SERVER, []), SERVER),
    "the CA counts for more": (([OTHER_PIN], SERVER, []), TWO),
    "workers confirm the current one": (([], None, [OTHER_PIN]), TWO),
    "workers alone choose no other": (([], None, [PIN]), None),
    "nothing tells": (([], None, []), None),
}


@rows(("evidence", "server"), CHOICES)
def test_the_context_of_the_inventorys_cluster_is_used(path, evidence, server):
    for text in (admin_conf(server=TWO, authority=OTHER), OFFERED):
        stored(path, text)
    if server is None:
        with pytest.raises(KubeError, match="not clear which context"):
            api_context.choose(str(path), api_context.Evidence(*evidence), is_written=False)
    else:
        chosen = api_context.choose(str(path), api_context.Evidence(*evidence), is_written=False)
        assert kubeconfig.load(kubeconfig.InContext(str(path), chosen)).server == server


def test_a_file_that_no_run_writes_is_used_by_its_current_context(path):
    path.write_text(THEIRS.replace(", certificate-authority: ../ca.crt", ""))
    nothing = api_context.Evidence([], None, [])
    assert api_context.choose(str(path), nothing, is_written=False) == "prod"
    with pytest.raises(KubeError, match="not clear which context"):
        api_context.choose(str(path), nothing, is_written=True)
