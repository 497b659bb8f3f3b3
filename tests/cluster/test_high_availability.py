"""One control plane behind a virtual IP grows to three."""

import json
import time

import pytest
from labkit.traffic import eventually, get, kubectl
from support.site import Site, assert_no_secret

VIP = "192.0.2.100"
SERVED_CERTIFICATE = "openssl s_client -connect 127.0.0.1:6443 < /dev/null | openssl x509 -noout -text"
CONTROL_PLANES = ("cp1", "cp2", "cp3")
CLUSTER = {"kube_api_vip": VIP, "kube_pod_subnets": "198.18.0.0/16", "kube_service_subnets": "198.19.0.0/16"}


def blank(lab):
    site = Site(lab, control_planes=1, workers=0)
    site.set("all", **CLUSTER)
    return site


def add_hosts(site):
    for host in ("cp2", "cp3", "w1"):
        site.lab.add(host)
    site.reorder("kube_control_plane", ["cp3", "cp2", "cp1"])


def holder_of_the_address(site):
    (holder,) = [host for host in CONTROL_PLANES if f" {VIP}/" in site.sh(host, "ip address")]
    return holder


def ask_the_api():
    return kubectl("--request-timeout=1s", "get", "--raw=/api/v1/namespaces/default")


def one(clusters):
    blank(clusters.lab).play("bootstrap")


def three(clusters):
    site = clusters.get(one)
    add_hosts(site)
    site.play("bootstrap")


def three_with_one_dead(clusters):
    site = clusters.get(three)
    site.lab.stop(holder_of_the_address(site))
    eventually(ask_the_api)


@pytest.fixture
def site(clusters):
    return clusters.get(three)


def with_patch(site, **component):
    patches = "{{ lab_kubeadm_patches + [patch] }}"
    site.set("all", **CLUSTER, kube_kubeadm_patches=patches, patch={"kind": "ClusterConfiguration", **component})


def started(site, host, program):
    """Return when a program started on a host, and its command line."""
    age, _, command = site.sh(host, f"ps -o etimes=,args= -p $(pgrep -f '^{program} ')").strip().partition(" ")
    return time.time() - int(age), command


def test_a_killed_init_is_resumed(lab, clusters):
    site = blank(lab)
    site.kill_at("cp1", '"restart kubelet"*', "bootstrap", after=True)
    assert ("cp1", "resume kubeadm init as cp1") in site.play("bootstrap").actions
    assert f"https://{VIP}:6443" in site.lab.kubeconfig.read_text()
    clusters.keep(one)


def test_one_control_plane_grows_to_three_whatever_their_order(clusters):
    site = clusters.get(one)
    add_hosts(site)
    check, run = site.play("bootstrap", "--check"), site.play("bootstrap", "-vvv")
    check.assert_predicts(run)
    assert_no_secret(run.output)
    assert [action for _, action in run.actions if "kubeadm init" in action] == []
    assert len(get("nodes", "--selector=node-role.kubernetes.io/control-plane")["items"]) == 3
    assert site.play("bootstrap").changed == set()
    clusters.keep(three)


@pytest.mark.shares_cluster
def test_a_stopped_keepalived_is_a_finding_and_is_started_in_a_turn(site):
    site.sh("cp2", "systemctl stop baremetal-kube-vip")
    (finding,) = site.play("audit", "--limit=cp2").report["nodes"]["cp2"]["findings"]
    assert finding == {"kind": "process", "detail": "a run would start baremetal-kube-vip: it is not running"}
    run = site.play("bootstrap", "--limit=cp2")
    assert ("cp2", "start baremetal-kube-vip: it is not running") in run.actions
    assert run.turns == ["cp2"]


@pytest.mark.extended
def test_a_changed_setting_reaches_each_control_plane_in_turn_and_the_cluster(site):
    with_patch(site, scheduler={"extraArgs": {"v": 1}}, apiServer={"certSANs": ["api.example"]})
    run = site.predicted("bootstrap", "--limit=kube_control_plane")
    assert run.restarts == {(host, "kube-scheduler") for host in CONTROL_PLANES}
    assert '"api.example"' in run.contents["cp2", "/etc/kubernetes/baremetal-kubeadm.yaml"]
    times = []
    for host in ("cp3", "cp2", "cp1"):
        when, command = started(site, host, "kube-scheduler")
        times.append(when)
        assert "--v=1" in command
        eventually(lambda host=host: site.sh(host, f"{SERVED_CERTIFICATE} | grep DNS:api.example"))
    assert times == sorted(times)
    assert "api.example" in json.dumps(get("configmap", "--namespace=kube-system", "kubeadm-config"))


@pytest.mark.extended
def test_a_setting_that_breaks_a_control_plane_is_taken_back_and_goes_no_further(site):
    _, working = started(site, "cp3", "kube-scheduler")
    with_patch(site, scheduler={"extraArgs": {"no-such-flag": "1"}})
    run = site.fail(site.roles("kubeadm"), "--limit=kube_control_plane")
    assert "unknown flag: --no-such-flag" in run.errors
    assert "The earlier settings were restored" in run.errors
    assert {host for host, _ in run.changed} == {"cp3"}
    assert started(site, "cp3", "kube-scheduler")[1] == working


@pytest.mark.shares_cluster
def test_what_cannot_change_in_a_live_cluster_is_refused_with_the_reason(site):
    changes = {"kube_dns_domain": "other.local", "kube_service_subnets": "198.19.0.0/17", "kube_api_vip": "192.0.2.101"}
    errors = site.refuse("bootstrap", "--limit=cp1", kube_version="1.34.4", **changes)
    assert "networking.dnsDomain cannot change from cluster.local to other.local" in errors
    assert "The subnets of a live cluster cannot change" in errors
    assert "The endpoint of a live cluster cannot change" in errors
    assert "kube_version: 1.34.4 is not this node's 1.34.3" in errors


def test_the_api_outlives_the_holder_of_the_address_and_a_worker_still_joins(site, clusters):
    holder = holder_of_the_address(site)
    site.lab.stop(holder)
    stopped = time.monotonic()
    eventually(ask_the_api, 15)
    print(f"The API answered again after {time.monotonic() - stopped:.1f} s")
    assert time.monotonic() - stopped < 15
    site.lab.add("w2")
    site.play("bootstrap", "--limit=w2")
    assert get("node", "w2")["spec"]["podCIDR"]

    with_patch(site, apiServer={"extraArgs": {"v": 1}})
    errors = site.fail(site.roles("kubeadm"), f"--limit=kube_control_plane:!{holder}").errors
    assert "etcd would lose its quorum" in errors
    assert f"because {holder} of its 3 members" in errors
    site.set("all", **CLUSTER)
    clusters.keep(three_with_one_dead)


def test_a_dead_control_plane_is_removed_and_a_live_one_is_not_while_that_would_break_quorum(clusters):
    site = clusters.get(three_with_one_dead)
    (dead,) = [host for host in CONTROL_PLANES if not site.is_running(host)]
    live = next(host for host in CONTROL_PLANES if host != dead)
    site.set("all", **CLUSTER, kube_reset_confirm=True)
    assert "etcd would be left without a quorum" in site.refuse("reset", kube_reset_hosts=live)
    eventually(lambda: kubectl("wait", "--for=condition=Ready=Unknown", f"node/{dead}", "--timeout=15s"))
    assert (dead, f"remove {dead} from etcd") in site.play("reset", kube_reset_hosts=dead).actions
    assert dead not in [node["metadata"]["name"] for node in get("nodes")["items"]]

    site.hide(dead)
    assert (live, f"remove {live} from etcd") in site.play("reset", kube_reset_hosts=live).actions
    eventually(lambda: kubectl("create", "configmap", "written-by-the-last-member"))
