"""Changes to a live control plane. Its files are temporary ones, and kubeadm is a stand-in that writes them."""

import contextlib
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import (
    addons,
    command,
    quorum,
    reconfigure,
    static_pods,
    upgrade,
)
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes, File
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import ENROLMENT, State
from ansible_collections.baremetal.kube.plugins.module_utils.transport import pack, pack_files
from support import probes

PART = "kube-scheduler"
RECORD = probes.record("init", parts={PART: "old"})


@pytest.fixture
def host(monkeypatch, tmp_path):
    """`listings` has the names among the manifests at each wait. The component does not start on "bad"."""
    manifest, stored, state = tmp_path / f"manifests/{PART}.yaml", tmp_path / "kubeadm.yaml", State(str(tmp_path))
    manifest.parent.mkdir()
    manifest.write_text("old")
    state.set(ENROLMENT, RECORD)
    found = SimpleNamespace(manifest=manifest, stored=stored, state=state, listings=[])

    def await_healthy(*_, **__):
        found.listings.append([path.name for path in manifest.parent.iterdir()])
        if manifest.read_text() == "bad":
            raise KubeError("It exits.")

    def params(text, **own):
        return {"files": pack_files([File(str(stored), text)]), "timeout": 1, **own}

    for step in (reconfigure, upgrade):
        monkeypatch.setattr(step, "exclusive", lambda check_mode: contextlib.nullcontext(state))
    monkeypatch.setitem(reconfigure._PHASES, PART, (("control-plane", "scheduler"), (str(manifest),)))
    monkeypatch.setattr(command, "validate", lambda documents: None)
    monkeypatch.setattr(command, "kubeadm", lambda arguments, documents, *_: manifest.write_text("".join(documents)))
    monkeypatch.setattr(quorum, "require_spare", lambda name: None)
    monkeypatch.setattr(addons, "publish", lambda *_: None)
    monkeypatch.setattr(static_pods, "running", lambda part, node: set())
    monkeypatch.setattr(static_pods, "await_healthy", await_healthy)
    found.params = params
    found.change = lambda text, check_mode=False: reconfigure.converge(
        params(text, parts={PART: text}, documents=pack([text]), stream=pack([])), Changes(check_mode)
    )
    return found


def test_a_change_is_recorded_once_it_is_applied_and_not_in_check_mode(host):
    host.change("new", check_mode=True)
    assert (host.manifest.read_text(), host.stored.exists(), host.state.get(ENROLMENT)) == ("old", False, RECORD)
    host.change("new")
    assert (host.manifest.read_text(), host.stored.read_text()) == ("new", "new")
    assert host.state.get(ENROLMENT) == {**RECORD, "parts": {PART: "new"}}


def test_a_bad_change_is_taken_back_with_no_copy_among_the_manifests(host):
    with pytest.raises(KubeError, match=r"It exits\.\nThe earlier settings were restored"):
        host.change("bad")
    assert host.listings == [[host.manifest.name]] * 2
    assert (host.manifest.read_text(), host.stored.exists(), host.state.get(ENROLMENT)) == ("old", False, RECORD)


def test_an_upgrade_is_recorded_and_not_repeated(host):
    host.state.set(ENROLMENT, probes.record(version="1.33.4"))
    params, first, second = (
        host.params("new", version="1.34.3", renew_certificates=False),
        Changes(False),
        Changes(False),
    )
    upgrade.converge(params, first)
    upgrade.converge(params, second)
    assert (first.actions, second.changed) == (["upgrade n1 to 1.34.3"], False)
    assert (host.stored.read_text(), host.state.get(ENROLMENT)) == ("new", probes.record(version="1.34.3"))
