"""Storing the admin kubeconfig on the controller."""

import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.runner import outcome
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.admin_kubeconfig import store
from support import pki
from support.tables import rows

AUTHORITY = pki.Authority()


def kubeconfig(user="admin", days=300, server="https://api.test", authority=AUTHORITY):
    cluster = {"server": server, "certificate-authority-data": pki.encoded(authority.certificate)}
    return json.dumps(pki.kubeconfig(cluster, authority.issue(user, days=days).as_user()))


OFFERED = kubeconfig()
REPLACED = {
    "one that ends soon": kubeconfig(days=20),
    "another endpoint": kubeconfig(server="https://lb.test"),
    "another cluster": kubeconfig(authority=pki.Authority()),
    "another user": kubeconfig("viewer"),
    "no kubeconfig": "my notes",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "admin.conf"


def stored(path, text=OFFERED, check_mode=False):
    return outcome(store, {"path": str(path), "text": text}, Changes(check_mode), with_diff=True)


def mode(path):
    return path.stat().st_mode & 0o777


def test_it_is_private_shown_nowhere_and_written_once(tmp_path):
    path = tmp_path / "new" / "admin.conf"
    predicted = stored(path, None, check_mode=True)
    assert not path.parent.exists()
    assert stored(path) == predicted
    assert (path.read_text(), mode(path), mode(path.parent)) == (OFFERED, 0o600, 0o700)
    assert not stored(path)["changed"]


def test_that_of_another_control_plane_is_kept_and_made_private(path):
    path.write_text(present := kubeconfig())
    path.chmod(0o644)
    assert stored(path)["changed"]
    assert (path.read_text(), mode(path), list(path.parent.iterdir())) == (present, 0o600, [path])


def test_one_that_windows_saved_is_kept(path):
    path.write_bytes(present := kubeconfig().encode("utf-16"))
    assert "failed" not in stored(path)
    assert path.read_bytes() == present


@rows("present", REPLACED)
def test_what_is_replaced_is_kept_in_private(path, present):
    path.write_text(present)
    assert "client-key" not in str(stored(path))
    (backup,) = path.parent.glob("*.bak")
    assert (path.read_text(), backup.read_text(), mode(backup)) == (OFFERED, present, 0o600)
