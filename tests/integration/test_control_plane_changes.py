"""Changes to a live control plane, from the probe to its files. kubeadm is real, and the pods are stand-ins."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import applied, command, manifests
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import ENROLMENT
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import manifests as comparison
from support.control_plane_host import CRASH, ControlPlane, PowerCut
from support.tables import assert_only

SERVER, SCHEDULER = "kube-apiserver", "kube-scheduler"
PATCH = "spec: {containers: [{name: kube-scheduler, resources: {requests: {cpu: %s}}}]}"
BY_HAND = ("    - kube-apiserver\n", "    - kube-apiserver\n    - --oidc-client-id=private\n")


@pytest.fixture
def host(monkeypatch, tmp_path):
    return ControlPlane(monkeypatch, tmp_path)


def flags(section="scheduler", **arguments):
    return {"kubeadm_patches": {"kind": "ClusterConfiguration", section: {"extraArgs": arguments}}}


def directory(host, kind="InitConfiguration"):
    return {"node_kubeadm_patches": {"kind": kind, "patches": {"directory": str(host.patches)}}}


def test_a_converged_control_plane_takes_no_kubeadm_and_no_change(host, monkeypatch):
    host.initialise()
    monkeypatch.delattr(command, "kubeadm")
    assert (host.plan().summary().reconfigure, host.findings(), host.converge().changed) == ([], [], False)


def test_a_change_is_recorded_once_it_is_applied_and_not_in_check_mode(host):
    host.initialise()
    record, before = host.state.get(ENROLMENT), manifests.live()
    predicted = host.converge(check_mode=True, **flags(v="2"))
    assert (manifests.live(), host.state.get(ENROLMENT)) == (before, record)
    done = host.converge(**flags(v="2"))
    assert (done.actions, done.restarts) == (predicted.actions, [SCHEDULER])
    assert "--v=2" in host.read(SCHEDULER)
    assert host.published == [["cluster", SCHEDULER]]
    assert not host.converge(**flags(v="2")).changed


def test_a_bad_change_is_taken_back_with_no_copy_among_the_manifests(host):
    host.initialise()
    record, before = host.state.get(ENROLMENT), manifests.live()
    with pytest.raises(KubeError, match=r"It exits\.\nThe earlier settings were restored, and this control plane is"):
        host.converge(**flags(v=CRASH))
    assert host.waits == [(SCHEDULER, [f"{part}.yaml" for part in manifests.COMPONENTS])] * 2
    assert (manifests.live(), host.state.get(ENROLMENT), host.published) == (before, record, [])


@pytest.mark.parametrize("then", [{}, flags("apiServer", v=f"{CRASH}-either")], ids=["corrected", "still wrong"])
def test_the_run_after_a_power_cut_ends_on_the_files_that_worked(host, monkeypatch, then):
    host.initialise()
    before, host.cuts = manifests.live(), True
    with pytest.raises(PowerCut):
        host.converge(**flags("apiServer", v=CRASH))
    assert CRASH in host.read(SERVER)
    monkeypatch.delattr(applied, "in_cluster")
    if then:
        with pytest.raises(KubeError, match="The earlier settings were restored"):
            host.converge(**then)
    else:
        assert host.converge().restarts == [SERVER]
    assert manifests.live() == before
    assert not host.converge().changed


def test_files_that_were_not_working_are_not_restored(host):
    host.initialise(**flags(v=CRASH))
    with pytest.raises(KubeError, match="nothing to restore"):
        host.converge(**flags(v=f"{CRASH}-either"))
    assert f"{CRASH}-either" in host.read(SCHEDULER)


@pytest.mark.parametrize("kind", ["InitConfiguration", "JoinConfiguration"])
def test_a_changed_patch_file_is_a_changed_setting(host, kind):
    file, given = host.patches / f"{SCHEDULER}+strategic.yaml", directory(host, kind)
    file.write_text(PATCH % "111m")
    host.initialise(**given)
    assert host.converge(**given, **flags(v="2")).restarts == [SCHEDULER]
    assert "cpu: 111m" in host.read(SCHEDULER)
    given |= flags(v="2")
    file.write_text(PATCH % "222m")
    assert host.findings(**given) == [f"the patches for {SCHEDULER} are not the ones last applied"]
    assert host.converge(**given).restarts == [SCHEDULER]
    assert ("cpu: 222m" in host.read(SCHEDULER), host.findings(**given)) == (True, [])
    file.unlink()
    host.converge(**given)
    assert "cpu: 100m" in host.read(SCHEDULER)


def test_patch_files_that_a_run_cannot_apply_are_refused(host):
    host.initialise(**directory(host))
    (host.patches / "kubeletconfiguration.yaml").write_text("maxPods: 9")
    assert_only(host.plan(**directory(host)).problems, "give the change in kube_kubelet_config")
    (host.patches / "kubeletconfiguration.yaml").rename(host.patches / "README")
    (host.patches / "etcd.yaml").write_text("spec: [")
    assert_only(host.plan(**directory(host)).problems, "kubeadm cannot apply its etcd.yaml")
    host.patches.rename(host.root / "gone")
    assert_only(host.plan(**directory(host)).problems, "this host has no such directory")


def test_a_hand_edit_is_a_finding_and_is_kept_when_it_is_replaced(host):
    host.initialise()
    before = manifests.live()
    host.edit(SERVER, *BY_HAND)
    edited = host.read(SERVER)
    assert host.findings() == [f"{manifests.path(SERVER)} is not as the last run left it"]
    assert host.converge().restarts == [SERVER]
    assert [copy.read_text() for copy in (host.root / "replaced").iterdir()] == [edited]
    assert (manifests.live(), host.published) == (before, [])


def test_a_copy_among_the_manifests_is_a_finding_and_stops_a_change_to_its_pod(host):
    host.initialise()
    (host.manifests / "old.bak").write_text(host.read(SCHEDULER))
    assert_only(host.findings(), f"old.bak also defines the pod {SCHEDULER}")
    assert_only(host.plan(**flags(v="2")).problems, "Move it elsewhere")


def test_manifests_with_no_record_are_recorded_and_not_written(host):
    host.initialise(with_digests=False, control_plane_timeout=600)
    host.edit("etcd", "    - --key-file", "    - --initial-cluster-state=existing\n    - --key-file")
    planned = host.plan()
    assert (planned.problems, planned.summary().reconfigure, planned.summary().step) == ([], [], "verify")
    assert host.findings() == []
    applied.note(host.state, **comparison.verified(planned.node, planned.documents, ()))
    assert (host.plan().summary().step, host.converge().changed) == (None, False)


def test_patches_that_an_earlier_upgrade_lost_are_found_and_applied_again(host):
    host.initialise(with_digests=False)
    (host.patches / f"{SCHEDULER}.yaml").write_text(PATCH % "111m")
    assert_only(host.findings(**directory(host)), "spec.containers.kube-scheduler.resources.requests.cpu")
    assert host.converge(**directory(host)).restarts == [SCHEDULER]
    assert "cpu: 111m" in host.read(SCHEDULER)


def test_an_edit_of_unknown_age_is_left_alone_and_never_stripped(host):
    host.initialise(with_digests=False)
    host.edit(SERVER, *BY_HAND)
    assert_only(host.findings(), "would write in --oidc-client-id")
    assert not host.converge().changed
    for change in (flags("apiServer", v="2"), {"flow": "upgrade", "version": "1.34.4"}):
        problems = host.plan(**change).problems
        assert_only(problems, "differs from what kubeadm writes in --oidc-client-id, which an upgrade")
        assert "private" not in problems[0]
    assert host.converge(**flags("apiServer", **{"oidc-client-id": "private"})).restarts == [SERVER]


def test_a_control_plane_is_adopted_only_with_patches_for_its_edits(host):
    def objections(**variables):
        planned = host.plan(adopt=True, **variables)
        return list(comparison.problems(planned.node, planned.documents, ()))

    host.initialise()
    host.state.set(ENROLMENT, None)
    host.edit("etcd", "etcd:3.6.5-0", "etcd:3.6.4-0")
    assert objections() == []
    host.edit(SERVER, *BY_HAND)
    assert_only(objections(), "kube_adopt: ")
    operation = "[{op: add, path: /spec/containers/0/command/-, value: --oidc-client-id=private}]"
    (host.patches / f"{SERVER}+json.yaml").write_text(operation)
    assert objections(**directory(host)) == []
    host.edit("etcd", "etcd:3.6.4-0", "etcd:3.7.0-0")
    assert_only(objections(**directory(host)), "spec.containers.etcd.image")


def test_a_proxy_in_the_environment_stays_out_of_the_manifests(host, monkeypatch):
    for name in ("https_proxy", "HTTP_PROXY", "No_Proxy"):
        monkeypatch.setenv(name, "http://me:hunter2@127.0.0.1:9")
    host.initialise()
    assert host.converge(**flags(v="2")).restarts == [SCHEDULER]
    assert [part for part, text in manifests.live().items() if "hunter2" in text] == []
