"""Ansible's own options, as operators use them."""

import json

import pytest
from support.clusters import dual_stack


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
