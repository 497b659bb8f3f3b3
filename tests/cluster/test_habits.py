"""Ansible's own options, as operators use them."""

import json
from pathlib import Path

import ansible_mitogen
import pytest
from labkit import traffic
from support.clusters import dual_stack
from support.site import Site

ANSIBLES_OWN_SSH = "ESTABLISH SSH CONNECTION"
ROLES = [f"baremetal.kube.{name}" for name in ("host", "binaries", "containerd", "kubelet", "kubeadm", "cni")]


@pytest.fixture
def site(clusters):
    return clusters.get(dual_stack)


@pytest.mark.extended
def test_tags_narrow_a_run_and_keep_its_turn(site):
    patch = {"plugins": {"io.containerd.cri.v1.images": {"max_concurrent_downloads": 7}}}
    changes = {"kube_containerd_patches": "{{ lab_containerd_patches + [patch] }}", "patch": patch}
    site.set("w1", kube_kubelet_config={"maxPods": 99}, kube_node_labels={"rack": "a"}, **changes)

    run = site.predicted("bootstrap", "--tags=containerd")
    assert (run.turns, run.restarts) == (["w1"], {("w1", "containerd")})
    assert not site.play("bootstrap", "--skip-tags=kubelet").changed
    assert not site.play("bootstrap", "--tags=another").records
    assert site.predicted("bootstrap", "--tags=kubelet").restarts == {("w1", "kubelet")}
    site.assert_converged()


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_fact_cache_a_tag_on_the_import_and_a_stray_host_of_the_limit(site, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_CACHE_PLUGIN", "jsonfile")
    monkeypatch.setenv("ANSIBLE_CACHE_PLUGIN_CONNECTION", str(tmp_path / "facts"))
    for _ in range(2):
        site.assert_converged()
    assert [path for path in (tmp_path / "facts").iterdir() if "_kube" in path.read_text()] == []

    own = tmp_path / "own.yml"
    own.write_text(json.dumps([{"import_playbook": "baremetal.kube.bootstrap", "tags": ["own"]}]))
    assert site.play(own, "--tags=own").standing == dict.fromkeys(["cp1", "w1", "w2"], "no change")

    (tmp_path / "more.ini").write_text("stray\n")
    inventories = [f"--inventory={path}" for path in (site.lab.inventory_dir, tmp_path / "more.ini")]
    assert "--limit names stray, which is in neither" in site.play("bootstrap", *inventories, "--limit=w1,stray").text


@pytest.mark.extended
def test_the_roles_make_a_cluster_under_mitogen_and_the_plays_proxy_stays_out_of_it(lab, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "ANSIBLE_STRATEGY_PLUGINS", str(Path(ansible_mitogen.__file__).with_name("plugins") / "strategy")
    )
    monkeypatch.setenv("ANSIBLE_STRATEGY", "mitogen_linear")
    # ansible-core 2.19 deprecates every strategy but its own.
    monkeypatch.setenv("ANSIBLE_DEPRECATION_WARNINGS", "false")
    site, files = Site(lab, control_planes=1, workers=1), lab.address("fabric")
    # Nothing listens there, so whatever used it would fail.
    proxy = f"http://me:hunter2@{files}:9"
    play = {"hosts": "all", "gather_facts": False, "roles": ROLES}
    own = tmp_path / "own.yml"
    own.write_text(json.dumps([play | {"environment": {"http_proxy": proxy, "https_proxy": proxy}}]))
    assert "Cannot download" in site.fail(own, kube_download_timeout=5).errors

    own.write_text(json.dumps([play | {"environment": {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": files}}]))
    run = site.play(own, "-vvv")
    assert ANSIBLES_OWN_SSH not in run.output
    assert len(traffic.mesh()) == 4
    assert "hunter2" not in traffic.kubectl("get", "pods,daemonsets", "--all-namespaces", "--output=json").stdout
    assert not site.play(own).changed

    site.set("w1", kube_kubelet_config={"maxPods": 99})
    run = site.play("bootstrap", "-vvv")
    assert "w1" in run.turns
    assert ANSIBLES_OWN_SSH in run.output
    site.assert_converged()


@pytest.mark.extended
def test_a_second_import_takes_no_turns_from_the_first(site, tmp_path):
    own = tmp_path / "own.yml"
    own.write_text(json.dumps([{"import_playbook": f"baremetal.kube.{name}"} for name in ("bootstrap", "join")]))
    site.set("cp1", kube_kubelet_config={"maxPods": 99})
    assert site.play(own, "--limit=cp1").turns == ["cp1"]


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_what_only_a_later_role_is_given_is_checked_too(site, tmp_path):
    def errors(role, **variables):
        roles = ["baremetal.kube.host", {"role": f"baremetal.kube.{role}", "vars": variables}]
        own = tmp_path / "own.yml"
        own.write_text(json.dumps([{"hosts": "w1", "gather_facts": False, "roles": roles}]))
        return site.refuse(own)

    assert "maxPod" in errors("kubelet", kube_kubelet_config={"maxPods": 200, "maxPod": 5})
    assert "Give them in the play's vars" in errors("kubelet", kube_kubelet_extra_args={"v": 2})
    assert "Give them in the play's vars" in errors("cni", kube_cni_mtu=1400)
