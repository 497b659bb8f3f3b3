"""`diagnose` where no host answers, and what it takes from a real API server."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis import api
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from support import diagnoses
from support.modules import COLLECTIONS

PASSWORD = "beside-a-broken-template"


def diagnose(directory, *arguments):
    """ssh's stand-in fails as it would for a host that is off, and quotes the password."""
    ssh = directory / "ssh"
    ssh.write_text(f"#!/bin/sh\necho 'No route to {PASSWORD}' >&2\nexit 255\n")
    ssh.chmod(0o755)
    wrong = {"kube_registries": {"a": {"password": PASSWORD, "username": "{{ missing }}"}}}
    groups = {
        "kube_control_plane": {"hosts": {"cp1": {"ansible_host": "{{ missing }}"}, "cp2": {"kube_cni_mtu": "large"}}},
        "kube_workers": {"hosts": {"w1": {}, "w2": wrong}},
    }
    inventory = {"all": {"vars": {"ansible_ssh_executable": str(ssh)}, "children": groups}}
    (directory / "hosts.json").write_text(json.dumps(inventory))
    return subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "baremetal.kube.diagnose", "-ihosts.json", *arguments],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)},
        cwd=directory,
        input="",
        capture_output=True,
        text=True,
    )


def test_the_manifest_says_why_each_host_is_missing_and_masks_a_secret_of_a_host_outside_the_run(tmp_path):
    done = diagnose(tmp_path, "--limit=!w2")
    assert "has the diagnosis of 0 of 3 hosts" in done.stdout, done.stdout + done.stderr
    (path,) = tmp_path.glob("diagnose-*.tar.gz")
    manifest = diagnoses.manifest(path)
    assert (manifest["format"], manifest["hours"], manifest["cluster"]["error"]) == (1, 24, "No API server answered.")
    assert "could not run a task" in manifest["hosts"]["cp1"]["error"]
    assert all(manifest["hosts"][host]["error"].endswith("No route to ********") for host in ("cp2", "w1"))
    assert diagnoses.leaks(diagnoses.members(path), {"password": PASSWORD}) == []


def test_wrong_variables_of_its_own_are_refused_together(tmp_path):
    done = diagnose(tmp_path, "--limit=w1", "-e", "kube_diagnose_path=hosts.json kube_diagnose_hours=all")
    assert done.returncode
    assert "hosts.json exists, and is no earlier archive" in done.stdout
    assert "kube_diagnose_hours: 'all' is not a whole number" in done.stdout
    assert "kube_workers" in (tmp_path / "hosts.json").read_text()


def test_the_api_gives_states_without_messages_and_secrets_without_keys(apiserver, node_name):
    apiserver.create_node(node_name, ["10.9.0.0/24"])
    here, named = "/api/v1/namespaces/default", {"metadata": {"name": "diagnosed"}}
    about = {"kind": "Pod", "namespace": "default", "name": "web"}
    event = {"involvedObject": about, "type": "Warning", "reason": "Unhealthy", "message": "its own output"}
    apiserver.admin.create(f"{here}/events", named | event)
    entries = {"hint": "of the cluster", "tls.key": apiserver.authority.key}
    apiserver.admin.create(f"{here}/secrets", named | {"stringData": entries})

    answer = api.collect(api.Asked(str(apiserver.admin_kubeconfig), 1 << 20), Changes(False))
    assert answer.collected.missing == {}
    assert f"{node_name}  10.9.0.0/24" in answer.collected.texts["nodes.txt"]
    assert "Pod/default/web Unhealthy count=1\n" in answer.collected.texts["warnings.txt"]
    assert ["hint", "of the cluster"] in answer.secrets
    assert not [text for text in ("its own output", "PRIVATE KEY") if text in repr(answer)]

    limited = apiserver.kubeconfig(apiserver.admin_kubeconfig.with_name("nobody.conf"), "nobody")
    assert "403" in api.collect(api.Asked(str(limited), 1 << 20), Changes(False)).collected.missing[api.SECRETS]
