"""A run does what its approved plan showed, or the rest of it, and nothing else."""

import json

import pytest
from support import kills
from support.clusters import dual_stack
from support.site import Site, assert_no_secret

PASSWORD = "summer-2031"


def approve(site, path, playbook, *arguments, **variables):
    """Return the check run, whose report is at `path`."""
    return site.play(playbook, "--check", *arguments, kube_report_path=str(path), **variables)


@pytest.mark.shares_cluster
@pytest.mark.extended
def test_a_run_refuses_its_plan_after_one_value_changes_and_does_the_rest_of_it_after_a_kill(clusters, tmp_path):
    site, plan = clusters.get(dual_stack), tmp_path / "plan.json"
    run, before = ("bootstrap", "--limit=w1"), site.variables("w1")
    site.update("w1", kube_kubelet_config={"maxPods": 71})
    report = approve(site, plan, *run).report

    refusal = site.refuse(*run, kube_approved_plan=report, kube_kubelet_config={"maxPods": 72})
    assert "w1: kube_kubelet_config.maxPods is 72, and in the plan it is 71." in refusal

    site.kill_at("w1", '"stop kubelet"', *run, after=True, kube_approved_plan=str(plan))
    rest = site.play(*run, kube_approved_plan=str(plan), kube_report_path=str(plan))
    assert (rest.restarts, rest.paths) == ({("w1", "kubelet")}, set())
    assert json.loads(plan.read_text()) == report

    site.set("w1", **before)
    site.play(*run)


@pytest.mark.extended
def test_a_plan_for_blank_hosts_holds_to_its_end_and_no_further(lab, tmp_path, capsys):
    site, plan = Site(lab, control_planes=1, workers=1), tmp_path / "plan.json"
    login = {"registry.example.org": {"username": "ci", "password": PASSWORD}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"a": PASSWORD}}
    site.set("all", login=login, kube_registries="{{ lab_registries | combine(login) }}", kube_manifests=[secret])
    bound = {"kube_approved_plan": str(plan)}
    approve(site, plan, "bootstrap")
    assert_no_secret(plan.read_text(), PASSWORD, site.sh("cp1", "cat /etc/machine-id").strip())
    assert "kube_cni_mtu is 1400" in site.refuse("bootstrap", kube_cni_mtu=1400, **bound)
    site.kill_at("w1", '"start --no-block containerd"', "bootstrap", **bound)
    site.kill_at("w1", "*restart*kubelet*", "bootstrap", after=True, **bound)
    site.play("bootstrap", **bound)
    assert not site.play("bootstrap", **bound).changed

    flag = {"kind": "ClusterConfiguration", "scheduler": {"extraArgs": [{"name": "v", "value": "3"}]}}
    site.update("all", flag=flag, kube_kubeadm_patches="{{ lab_kubeadm_patches + [flag] }}", kube_manifests=[])
    site.update("all", kube_node_labels={"rack": "a"}, kube_host_sysctls={"net.ipv4.tcp_keepalive_time": 71})
    check = approve(site, plan, "bootstrap")
    site.sh("w1", "systemctl disable containerd")
    assert "w1: Not in the plan: containerd: enable containerd." in site.refuse("bootstrap", **bound)
    site.sh("w1", "systemctl enable containerd")
    site.kill_after(kills.points(check, 1, capsys)[0], "bootstrap", **bound)
    site.play("bootstrap", **bound)
    site.assert_converged()

    assert "a role on its own" in site.refuse("routes", **bound)
    assert "for the playbook bootstrap, and this is reset" in site.refuse(
        "reset", kube_reset_hosts="w1", kube_reset_confirm=True, **bound
    )

    rotation = {"kube_rotate": "encryption_key"}
    planned = approve(site, plan, "rotate", **rotation).report["nodes"]
    assert [host for host, row in planned.items() if row["api_outage"]] == ["cp1"]
    site.kill_after(1, "rotate", **rotation, **bound)
    site.play("rotate", **rotation, **bound)
    assert "encryption key: make a new one" in site.refuse("rotate", **rotation, **bound)

    reset = {"kube_reset_hosts": "w1", "kube_drain_force": True}
    assert approve(site, plan, "reset", **reset).standing == {"w1": "reset"}
    reset |= {"kube_reset_confirm": True, **bound}
    assert "kube_drain_delete_emptydir is true" in site.refuse("reset", kube_drain_delete_emptydir=True, **reset)
    site.kill_after(2, "reset", **reset)
    assert ("w1", "delete the Node w1") in site.play("reset", **reset).actions
