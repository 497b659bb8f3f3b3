"""The files that a live control plane's flags name. kubeadm is real, and the pods are stand-ins."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import manifests
from support.control_plane_host import CRASH, ControlPlane, PowerCut

SCHEDULER = "kube-scheduler"


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = ControlPlane(monkeypatch, tmp_path)
    host.file = tmp_path / "scheduler.yaml"
    host.initialise()
    return host


def own(host, **more):
    section = {"extraArgs": {"config": str(host.file)}, **more}
    return {"kubeadm_patches": {"kind": "ClusterConfiguration", "scheduler": section}}


def placed(host, content, **more):
    return {**own(host), "control_plane_files": {str(host.file): {"content": content, **more}}}


def mounted(host):
    return own(host, extraVolumes=[{"name": "mine", "hostPath": str(host.file), "mountPath": str(host.file)}])


def set_aside(host):
    return [copy.read_text() for copy in (host.root / "replaced").iterdir()]


def test_a_file_is_placed_and_mounted_and_its_change_restarts_only_its_reader(host):
    assert host.converge(**placed(host, "one")).restarts == [SCHEDULER]
    assert (f"mountPath: {host.file}" in host.read(SCHEDULER), host.ended) == (True, [])
    assert host.plan(**placed(host, "one")).summary().reconfigure == []
    before = manifests.live()

    predicted = host.converge(check_mode=True, **placed(host, "hunter2"))
    assert host.file.read_text() == "one"
    done = host.converge(**placed(host, "hunter2"))

    assert (done.records, done.restarts, host.ended) == (predicted.records, [SCHEDULER], [SCHEDULER])
    assert (host.file.read_text(), host.file.stat().st_mode & 0o777, manifests.live()) == ("hunter2", 0o600, before)
    assert "hunter2" not in repr(done.report(with_diff=True))
    assert host.plan(**placed(host, "hunter2")).summary().reconfigure == []


def test_a_mode_and_a_file_that_nothing_reads_restart_nothing(host):
    host.converge(**placed(host, "one"))
    variables, other = placed(host, "one", mode="0644"), host.root / "other"
    (host.root / "source").write_bytes(b"\xff\x00\r\n")
    variables["control_plane_files"][str(other)] = {"src": str(host.root / "source")}
    assert (host.converge(**variables).restarts, other.read_bytes()) == ([], b"\xff\x00\r\n")
    assert (host.file.stat().st_mode & 0o777, host.plan(**variables).summary().reconfigure) == (0o644, [])


def test_a_bad_file_is_taken_back(host):
    host.converge(**placed(host, "one"))
    with pytest.raises(KubeError, match="The earlier settings were restored"):
        host.converge(**placed(host, CRASH))
    assert (host.file.read_text(), host.ended) == ("one", [SCHEDULER] * 2)
    assert host.plan(**placed(host, "one")).summary().reconfigure == []


def test_after_a_power_cut_the_component_restarts_though_its_file_is_as_before(host):
    host.file.write_text("one")
    host.converge(**mounted(host))
    host.file.write_text("two")
    host.cuts = True
    with pytest.raises(PowerCut):
        host.converge(**mounted(host))
    host.file.write_text("one")
    assert host.converge(**mounted(host)).restarts == [SCHEDULER]


def test_the_operators_own_file_comes_into_force_and_a_bad_one_is_set_aside(host):
    host.file.write_text("one")
    host.converge(**mounted(host))
    host.file.write_text("two")
    assert host.plan(**mounted(host)).summary().reconfigure == ["files"]
    assert host.converge(**mounted(host)).restarts == [SCHEDULER]
    host.file.write_text(CRASH)
    with pytest.raises(KubeError, match="The files that were tried are in"):
        host.converge(**mounted(host))
    assert (host.file.read_text(), set_aside(host)) == ("two", [CRASH])


@pytest.mark.parametrize(("started", "restarts"), [(float("inf"), []), (0, [SCHEDULER])], ids=["older", "newer"])
def test_a_file_with_no_copy_restarts_its_reader_only_if_it_is_newer(host, started, restarts):
    host.file.write_text("one")
    host.initialise(**mounted(host))
    host.started = started
    assert host.converge(**mounted(host)).restarts == restarts
    assert host.plan(**mounted(host)).summary().reconfigure == []


def test_static_pod_patches_come_and_go(host):
    before = manifests.live()
    operation = {"op": "add", "path": "/spec/containers/0/command/-", "value": "--v=3"}
    patches = {"static_pod_patches": {SCHEDULER: [{"metadata": {"labels": {"team": "a"}}}, [operation]]}}
    assert host.converge(check_mode=True, **patches).restarts == [SCHEDULER]
    assert not (host.root / "ours").exists()
    host.converge(**patches)
    assert ("team: a" in host.read(SCHEDULER), "--v=3" in host.read(SCHEDULER)) == (True, True)
    assert host.plan(**patches).summary().reconfigure == []
    host.converge()
    assert manifests.live() == before


def test_a_file_that_the_operator_has_brought_into_force_is_not_taken_back_with_a_bad_flag(host):
    host.file.write_text("old key")
    host.converge(**mounted(host))
    host.file.write_text("new key")
    host.started, variables = float("inf"), mounted(host)
    variables["kubeadm_patches"]["scheduler"]["extraArgs"]["v"] = CRASH
    with pytest.raises(KubeError, match="The earlier settings were restored"):
        host.converge(**variables)
    assert (host.file.read_text(), host.plan(**mounted(host)).summary().reconfigure) == ("new key", [])
