"""A kubeconfig that holds other clusters too, as kubectl and a run read it."""

import json
import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils import admin_kubeconfig
from labkit import programs


def kubectl(path, *arguments):
    command = [programs.kubernetes() / "kubectl", f"--kubeconfig={path}", f"--cache-dir={path}.cache", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "config"
    for name in ("prod", "stage"):
        kubectl(path, "config", "set-cluster", name, f"--server=https://{name}.test")
        kubectl(path, "config", "set-credentials", name, "--token=1e3")
        kubectl(path, "config", "set-context", name, f"--cluster={name}", f"--user={name}", "--namespace=y")
    kubectl(path, "config", "use-context", "prod")
    return path


def test_kubectl_finds_its_own_entries_as_they_were_and_ours_works(path, apiserver):
    def view():
        return json.loads(kubectl(path, "config", "view", "--raw", "--output=json"))

    before = view()
    text = kubectl(apiserver.admin_kubeconfig, "config", "view", "--raw", "--flatten")
    admin_kubeconfig.store(str(path), text, Changes(check_mode=False))
    after = view()
    (ours,) = filter(admin_kubeconfig.is_ours, kubeconfig.places(str(path))[1])
    for section in ("clusters", "users", "contexts"):
        after[section] = [entry for entry in after[section] if not ours.endswith(entry["name"])]
    assert after == before
    assert kubectl(path, f"--context={ours}", "get", "--raw=/healthz") == "ok"

    # kubectl writes the file in its own way, which is no reason to write it again.
    kubectl(path, "config", "use-context", "stage")
    changes = Changes(check_mode=False)
    admin_kubeconfig.store(str(path), text, changes)
    assert not changes.changed
