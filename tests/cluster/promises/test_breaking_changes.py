"""Changes that pass validation and would break a node. Each is refused, or ends at the canary."""

import json
import random

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl

DRAW = random.Random(11)
RUNTIME, IMAGES = "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"
STATE = """
cat /etc/containerd/config.toml /etc/kubernetes/kubelet.conf.d/* /etc/cni/net.d/* /etc/sysctl.d/*
cat /etc/baremetal-kube/*.nft; nft --stateless list table inet baremetal_kube
sysctl net.ipv4.conf.cni0; ls -l /opt/cni/bin | cut -c1
"""


def containerd(plugin, settings):
    return {"kube_containerd_patches": "{{ lab_containerd_patches + [bad] }}", "bad": {"plugins": {plugin: settings}}}


def runc(**settings):
    return containerd(RUNTIME, {"containerd": {"runtimes": {"runc": settings}}})


def kubelet(**config):
    return {"kube_kubelet_config": config}


def shuffled(table, *extended):
    marks = dict.fromkeys(extended, pytest.mark.extended)
    names = DRAW.sample(sorted(table), len(table))
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks.get(name, ())) for name in names])


REFUSED = {
    "kubelet: no room for its pods": (kubelet(maxPods=1), "room for 1 pods"),
    "kubelet: all memory reserved": (kubelet(systemReserved={"memory": f"{DRAW.randint(2, 9)}Ti"}), "0Mi of memory"),
    "kubelet: eviction at once": (kubelet(evictionHard={"memory.available": "99.9%"}), "would evict its pods at once"),
    "kubelet: too few processes": (kubelet(podPidsLimit=DRAW.randint(1, 3)), "too few to start a container"),
    "network: a CNI that is not there": ({"kube_cni": "cilium"}, "would leave this node without a pod network"),
    "sysctl: no IPv6": ({"kube_host_sysctls": {"net.ipv6.conf.all.disable_ipv6": 1}}, "disable_ipv6"),
}
UNDONE = {
    "kubelet: a silent DNS address": (kubelet(clusterDNS=[f"198.19.0.{DRAW.randint(90, 99)}"]), "does not resolve"),
    "containerd: a missing runc": (runc(options={"BinaryName": "/opt/missing"}), "/opt/missing"),
    "containerd: a missing image": (
        containerd(IMAGES, {"pinned_images": {"sandbox": f"registry.k8s.io/pause:0.{DRAW.randint(1, 99)}"}}),
        "pause:0.",
    ),
    "containerd: no CNI plugins": (containerd(RUNTIME, {"cni": {"bin_dirs": ["/usr/games"]}}), "failed to find plugin"),
    "network: no masquerade": ({"kube_cni_masquerade": False}, "reaches nothing outside the cluster"),
    "sysctl: no forwarding": ({"kube_host_sysctls": {"net.ipv4.conf.cni0.forwarding": 0}}, "no other node's pods"),
    "sysctl: no ARP": ({"kube_host_sysctls": {"net.ipv4.conf.cni0.arp_ignore": 8}}, "no other node's pods"),
}


@shuffled(REFUSED, "kubelet: all memory reserved")
def test_refused(site, name):
    variables, cause = REFUSED[name]
    assert cause in site.refuse("bootstrap", **variables)


# `make test` has one row in which no pod starts, and one in which a pod starts and is cut off.
@shuffled(UNDONE, *set(UNDONE) - {"containerd: no CNI plugins", "sysctl: no forwarding"})
def test_undone_on_the_canary(site, name):
    variables, cause = UNDONE[name]
    before = site.sh("w1", STATE)
    # Only a host with pods has the bridge and its sysctls.
    run = site.fail("bootstrap", "--limit=w1,w2", kube_service_timeout=4, **variables)
    assert cause in run.errors
    assert {host for host, _ in run.changed} == {"w1"}
    assert run.standing == {"w1": "failed", "w2": "not reached"}
    assert "it is back on its last good files" in run.report["nodes"]["w1"]["because"]
    assert site.sh("w1", STATE) == before
    traffic.assert_runs_a_pod("w1", peer="peer")


def test_a_taint_is_taken_back_and_the_run_says_where_each_node_stands_and_its_error_once(site):
    gate = {"kube_rollout_gates": ["!(spec.taints)"], "kube_ready_timeout": 4}
    run = site.fail("bootstrap", kube_node_taints="typo:NoSchedule", **gate)
    assert ("w1", "set the labels and taints of w1") in run.actions
    assert {host for host, _ in run.changed} == {"w1"}
    assert "taints" not in get("node", "w1")["spec"]
    assert (run.report["succeeded"], run.standing) == (
        False,
        {"cp1": "not reached", "w1": "failed", "w2": "not reached"},
    )
    (task,) = {record["task"] for record in run.records if record["failed"]}
    assert f"w1 failed in the task: {task} it is back on its last good files" in run.text
    assert run.text.count("not true of the Node") == 1


def test_a_drain_that_would_delete_data_is_refused_before_any_change(site):
    keeper = traffic.pod("keeper", "w2", volumes=[{"name": "data", "emptyDir": {}}])
    traffic.apply(keeper)
    refusals = [
        site.refuse("bootstrap", "--check", kube_drain_force=True, kube_node_taints="a:NoExecute"),
        site.refuse("bootstrap", kube_drain_force=True, **kubelet(cpuManagerPolicy="static", reservedSystemCPUs="0")),
        site.refuse("reset", kube_drain_force=True, kube_reset_hosts="w1,w2", kube_reset_confirm=True),
    ]
    kubectl("delete", "pod", "keeper")
    assert ["emptyDir or ephemeral volumes: default/keeper (data)" in text for text in refusals] == [True] * 3


def test_a_good_change_passes_under_any_pod_security_level_with_no_registry_and_leaves_nothing(site):
    containers = """ctr -n k8s.io containers ls -q 'labels."io.kubernetes.pod.namespace"==baremetal-kube'"""
    left = """grep -rl baremetal-kube /var/lib/cni; find /run /var/log /var/lib/kubelet -xdev -name '*trial*'
    ls -d /var/lib/baremetal-kube/last-good /etc/systemd/system/*undo*"""
    kubectl("label", "namespace", "--all", "pod-security.kubernetes.io/enforce=restricted")
    site.lab.offline()
    site.set("w1", **kubelet(maxPods=99))
    began = site.sh("w1", "date +%s").strip()
    try:
        run = site.play("bootstrap", "--limit=w1")
    finally:
        site.lab.online()
        kubectl("label", "namespace", "--all", "pod-security.kubernetes.io/enforce-")
    assert run.turns == ["w1"]
    assert site.sh("w1", containers) == ""
    assert site.lab.exec("w1", "sh", "-c", left, check=False).stdout == ""
    assert site.sh("w1", f"journalctl --unit=containerd --since=@{began} | grep RunPodSandbox | grep trial")


@pytest.mark.extended
def test_a_control_plane_that_cannot_start_its_pods_is_repaired_first(site):
    broken = runc(options={"BinaryName": "/opt/missing"})
    assert "A new pod does not work" in site.fail(site.roles("containerd"), "--limit=cp1", **broken).errors
    site.lab.stop("cp1")
    site.lab.start("cp1")

    routes = site.sh("w1", "ip route show proto 107")
    site.sh(
        "w1", "systemctl stop baremetal-kube-routes; ip route flush proto 107; systemctl start baremetal-kube-routes"
    )
    eventually(lambda: site.sh("w1", "ip route show proto 107 | grep via"), 10)
    assert site.sh("w1", "ip route show proto 107") == routes, "routes outlast the API"
    assert "The API is down, and this run has no change" in site.refuse("bootstrap", "--limit=cp1", **broken)

    wrong = site.fail("bootstrap", "--limit=cp1", kube_ready_timeout=2, **runc(options={"BinaryName": "/opt/other"}))
    assert "containerd did not work before either" in json.dumps(wrong.report)
    assert "/opt/missing" not in site.sh("cp1", "cat /etc/containerd/config.toml")

    assert site.play("bootstrap", "--check", "--limit=cp1").standing == {"cp1": "restart containerd"}
    site.set("w1", **kubelet(maxPods=98))
    assert site.play("bootstrap").turns == ["cp1", "w1"]
    traffic.assert_runs_a_pod("cp1", peer="peer")
