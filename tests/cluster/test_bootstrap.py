"""The life of one dual-stack cluster. The tests build on each other, in order."""

import json
import re
import socket
import stat

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support.site import UNKNOWN, Site, assert_no_secret

DROP_IN = "/etc/kubernetes/kubelet.conf.d/50-baremetal.conf"
CONFLIST = "/etc/cni/net.d/10-baremetal.conflist"
LEASES = "/var/lib/cni/networks/baremetal"


@pytest.fixture(scope="module")
def site(lab):
    return Site(lab, control_planes=1, workers=2)


@pytest.fixture(scope="module")
def first_runs(site):
    before = {host: site.disk(host) for host in site.lab.names()}
    check = site.play("bootstrap", "--check")
    untouched = {host: site.disk(host) for host in site.lab.names()} == before and not site.lab.kubeconfig.exists()
    return check, untouched, site.play("bootstrap", "-vvv"), before


@pytest.fixture
def cluster(site, first_runs):
    return site


def configz(node):
    return json.loads(kubectl("get", "--raw", f"/api/v1/nodes/{node}/proxy/configz").stdout)["kubeletconfig"]


def assert_network_works(site):
    assert len(traffic.mesh()) == 2 * len(site.lab.names())
    service = {"selector": {"pod": "echo-w1"}, "ports": [{"port": traffic.PORT}], "ipFamilyPolicy": "RequireDualStack"}
    traffic.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "echo"}, "spec": service})
    for source in ("echo-w1", "echo-w2"):
        for address in get("service", "echo")["spec"]["clusterIPs"]:
            traffic.expect(source, address, "echo-w1")
    name = "echo.default.svc.cluster.local"
    answer = eventually(lambda: kubectl("exec", "echo-w1", "--", "nslookup", "-type=a", name).stdout)
    assert get("service", "echo")["spec"]["clusterIP"] in answer
    for family in (4, 6):
        with socket.create_connection((site.lab.address("w1", family), traffic.HOST_PORT), timeout=5) as connection:
            assert connection.recv(100) == b"echo-w1\n"
        # The fabric has no route to pods, so it can only answer a masqueraded request.
        reply = traffic.ask("echo-w1", site.lab.address("fabric", family), 8080, r"GET /whoami HTTP/1.0\r\n\r\n")
        assert reply.endswith(site.lab.address("w1", family))


def test_check_mode_on_blank_hosts_changes_nothing_and_predicts_the_run(site, first_runs):
    check, untouched, real, _ = first_runs
    assert untouched
    assert "[WARNING]" not in check.text
    check.assert_predicts(real)
    assert {("w1", "containerd"), ("w1", "kubelet")} <= real.restarts
    assert UNKNOWN in check.contents["w1", CONFLIST]
    assert check.contents["w1", DROP_IN] == site.sh("w1", f"cat {DROP_IN}")


def test_the_reported_paths_are_the_files_that_changed(site, first_runs):
    _, _, real, before = first_runs
    after = site.disk("w1", "/")
    changed = {path for path in after if after[path] != before["w1"].get(path)}
    by_kubeadm = {"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/pki/ca.crt"}
    by_systemctl = {path for path in changed if ".wants/" in path}
    reported = {path for host, path in real.paths if host == "w1" and not path.startswith("/var/")}
    by_the_routes_unit = {"/etc/baremetal-kube/routes"}
    assert changed - by_kubeadm - by_systemctl - by_the_routes_unit == reported


def test_no_secret_is_shown_or_logged(site, first_runs):
    key = re.search(r"client-key-data: (\S+)", site.lab.kubeconfig.read_text())[1]
    assert_no_secret(first_runs[2].output, key[100:160])
    for host in site.lab.names():
        assert_no_secret(site.sh(host, "journalctl --no-pager; cat /etc/kubernetes/baremetal-kubeadm.yaml"))
    assert stat.S_IMODE(site.lab.kubeconfig.stat().st_mode) == 0o600


def test_tokens_are_short_lived_and_the_ca_is_pinned(cluster):
    rows = cluster.sh("cp1", "kubeadm token list").splitlines()[1:]
    assert [row.split()[1] for row in rows if not re.fullmatch(r"[12]\dm", row.split()[1])] == []
    assert re.search(r'caCertHashes:\s+- "sha256:', cluster.sh("w1", "cat /etc/kubernetes/baremetal-kubeadm.yaml"))


def test_pods_services_dns_host_ports_and_egress_work(cluster):
    assert_network_works(cluster)


def test_between_nodes_a_pod_keeps_its_address(cluster):
    source, target = traffic.addresses("echo-w1")[0], traffic.addresses("echo-w2")[0]
    traffic.expect("echo-w1", target, "echo-w2")
    assert f"src={source} dst={target}" in cluster.sh("w2", "conntrack --dump")


def test_a_second_run_changes_restarts_and_downloads_nothing(cluster):
    def module_runs():
        return cluster.sh("w1", "journalctl --no-pager").count(" Invoked with ")

    pids, runs, requests = cluster.pids(), module_runs(), cluster.lab.requests()
    assert cluster.play("bootstrap").changed == set()
    assert cluster.pids() == pids
    assert cluster.lab.requests() == requests
    assert 0 < module_runs() - runs <= 12


def test_all_still_works_after_a_worker_reboots(cluster):
    restarts = get("pod", "echo-w1")["status"]["containerStatuses"][0]["restartCount"]
    cluster.lab.reboot("w1")

    def started_again():
        assert get("pod", "echo-w1")["status"]["containerStatuses"][0]["restartCount"] > restarts

    eventually(started_again)
    assert_network_works(cluster)
    assert cluster.play("bootstrap", "--check", "--limit=w1").changed == set()


def test_a_kubelet_setting_restarts_that_kubelet_alone_and_labels_restart_nothing(cluster):
    awkward = """/opt/a b/$HOME/"q"/'s'/\\n/%i"""
    cluster.set(
        "w1",
        kube_kubelet_config={"maxPods": "42", "evictionHard": {"memory.available": "200Mi"}},
        kube_kubelet_extra_args={"volume-plugin-dir": awkward},
    )
    cluster.set("w2", kube_node_labels="rack=r1,node-role.kubernetes.io/edge=", kube_node_taints="a=b:PreferNoSchedule")
    pids = cluster.pids()
    run = cluster.predicted("bootstrap")
    assert run.restarts == cluster.restarted_since(pids) == {("w1", "kubelet")}
    running = configz("w1")
    assert (running["maxPods"], running["volumePluginDir"]) == (42, awkward)
    assert (running["evictionHard"]["memory.available"], running["evictionHard"]["nodefs.available"]) == (
        "200Mi",
        "10%",
    )
    node = get("node", "w2")
    assert {"rack": "r1", "node-role.kubernetes.io/edge": ""}.items() <= node["metadata"]["labels"].items()
    assert node["spec"]["taints"] == [{"key": "a", "value": "b", "effect": "PreferNoSchedule"}]


def test_labels_and_taints_are_removed_and_those_of_others_stay(cluster):
    kubectl("label", "node", "w2", "theirs=1")
    kubectl("taint", "node", "w2", "theirs:PreferNoSchedule")
    cluster.set("w2", kube_node_labels={"rack": "r2"})
    assert cluster.play(cluster.roles("kubelet", "kubeadm"), "--limit=w2").restarts == set()
    node = get("node", "w2")
    assert {"rack": "r2", "theirs": "1"}.items() <= node["metadata"]["labels"].items()
    assert "node-role.kubernetes.io/edge" not in node["metadata"]["labels"]
    assert node["spec"]["taints"] == [{"key": "theirs", "effect": "PreferNoSchedule"}]


def test_a_run_killed_between_write_and_restart_is_healed(cluster):
    cluster.set("w1", kube_kubelet_config={"maxPods": 43})
    playbook, pids = cluster.roles("kubelet"), cluster.pids()
    cluster.kill_at("w1", "daemon-reload", playbook, "--limit=w1")
    assert "maxPods: 43" in cluster.sh("w1", f"cat {DROP_IN}")
    assert cluster.pids() == pids
    assert cluster.predicted(playbook, "--limit=w1").restarts == {("w1", "kubelet")}
    assert configz("w1")["maxPods"] == 43
    assert cluster.play(playbook, "--limit=w1").changed == set()


def test_a_packaged_unit_and_env_file_do_not_hide_our_flags(cluster):
    packaged = "[Service]\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet\n"
    with (
        cluster.file("w1", "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", packaged),
        cluster.file("w1", "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n"),
    ):
        cluster.set("w1", kube_kubelet_extra_args={"max-pods": 44})
        cluster.play(cluster.roles("kubelet"), "--limit=w1")
    assert configz("w1")["maxPods"] == 44


def test_a_setting_that_the_kubelet_does_not_use_fails_the_run(cluster):
    run = cluster.fail(cluster.roles("kubelet", "kubeadm"), "--limit=w1", kube_kubelet_config={"maxPods": 45})
    assert "maxPods should be 45 and is 44" in run.errors


def test_a_role_on_its_own_changes_the_cpu_manager_policy_only_on_a_drained_node(cluster):
    cluster.set("w1")
    static = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
    assert "default/echo-w1" in cluster.fail(cluster.roles("kubelet"), "--limit=w1", kube_kubelet_config=static).errors


def test_dead_leases_are_released_and_live_ones_kept(cluster):
    live = traffic.addresses("echo-w2")[0]
    dead = f"{LEASES}/{live.rpartition('.')[0]}.200"
    cluster.sh("w2", f"printf '{'f' * 64}\\r\\neth0' > {dead}; touch -d '1 hour ago' {LEASES}/*")
    assert cluster.play("routes", "--limit=w2").paths == {("w2", dead)}
    assert live in cluster.sh("w2", f"ls {LEASES}").split()


@pytest.mark.extended
def test_a_node_that_registers_again_gets_its_bridge_repaired_unless_pods_use_it(cluster):
    old = get("node", "w1")["spec"]["podCIDR"]
    cluster.sh("w1", "ip link add stand-in type veth peer name stand-in-pod; ip link set stand-in master cni0")
    kubectl("drain", "w1", "--ignore-daemonsets", "--force", "--grace-period=1")
    kubectl("delete", "node", "w1")
    assert cluster.play("bootstrap", "--check", "--limit=w1").report["nodes"]["w1"]["change"] == "rejoin"
    run = cluster.fail("bootstrap", "--limit=w1")
    assert get("node", "w1")["spec"]["podCIDR"] != old
    assert "Drain the node" in run.errors
    cluster.sh("w1", "ip link delete stand-in")
    cluster.play("bootstrap")
    assert old not in cluster.sh("w2", "ip route")
    assert len(traffic.mesh()) == 6


@pytest.mark.extended
def test_limit_adds_a_worker_beside_a_dead_host_though_its_first_join_is_killed(cluster):
    cluster.lab.stop("w2")
    cluster.lab.add("w3")
    cluster.kill_at("w3", '"restart kubelet"*', "bootstrap", "--limit=w3", after=True)
    run = cluster.play("bootstrap", "--limit=w3")
    assert ("w3", "resume kubeadm join as w3") in run.actions
    traffic.apply(traffic.pod("late", "w3"))
    traffic.expect("echo-w1", traffic.addresses("late")[0], "late")


def test_a_dead_control_plane_is_never_replaced_by_a_second_cluster(cluster):
    cluster.lab.add("cp2")
    cluster.lab.stop("cp1")
    errors = cluster.refuse("bootstrap", "--limit=cp2")
    assert "cp1 cannot be reached" in errors
    assert "A second cluster is never initialised" in errors


def test_a_rebuilt_control_plane_does_not_start_a_second_cluster_beside_its_workers(cluster):
    cluster.lab.remove("cp2")
    cluster.lab.wipe("cp1")
    assert "w1 belongs to a cluster, but no control plane of it answers" in cluster.refuse("bootstrap", "--limit=cp1")
