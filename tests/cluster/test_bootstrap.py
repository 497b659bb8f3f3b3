"""A dual-stack cluster: its bootstrap from blank hosts, and changes to it."""

import json
import re
import socket
import stat
from types import SimpleNamespace

import pytest
from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.traffic import eventually, get, kubectl
from support.clusters import dual_stack, move_past_used_pod_cidrs
from support.predictions import UNKNOWN
from support.site import Site, assert_no_secret

DROP_IN = "/etc/kubernetes/kubelet.conf.d/50-baremetal.conf"
CONFLIST = "/etc/cni/net.d/10-baremetal.conflist"
LEASES = "/var/lib/cni/networks/baremetal"
LABELLED = {"kube_node_labels": "rack=r1,node-role.kubernetes.io/edge=", "kube_node_taints": "a=b:PreferNoSchedule"}


@pytest.fixture(scope="module")
def first(clusters):
    """A check and a bootstrap of blank hosts, and what was seen before, between and after them."""
    site = Site(clusters.lab, control_planes=1, workers=2)
    hosts, kubeconfig = site.lab.names(), site.lab.kubeconfig
    seen = SimpleNamespace(blank={host: site.disk(host) for host in hosts})
    seen.check = site.play("bootstrap", "--check")
    seen.checked, seen.checked_kubeconfig = {host: site.disk(host) for host in hosts}, kubeconfig.exists()
    seen.real = site.play("bootstrap", "-vvv")
    seen.worker_disk, seen.drop_in = site.disk("w1", "/"), site.sh("w1", f"cat {DROP_IN}")
    seen.kubeconfig, seen.kubeconfig_mode = kubeconfig.read_text(), stat.S_IMODE(kubeconfig.stat().st_mode)
    seen.journals = [site.sh(host, "journalctl --no-pager") for host in hosts]
    seen.kubeadm_files = {host: site.sh(host, "cat /etc/kubernetes/baremetal-kubeadm.yaml") for host in hosts}
    seen.tokens = site.sh("cp1", "kubeadm token list").splitlines()[1:]
    clusters.keep(dual_stack)
    return seen


def with_pods(clusters):
    clusters.get(dual_stack)
    traffic.mesh()


@pytest.fixture
def cluster(clusters):
    return clusters.get(with_pods)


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


def test_check_mode_on_blank_hosts_changes_nothing_and_predicts_the_run(first):
    assert first.checked == first.blank
    assert not first.checked_kubeconfig
    assert "[WARNING]" not in first.check.text
    first.check.assert_predicts(first.real)
    assert {("w1", "containerd"), ("w1", "kubelet")} <= first.real.restarts
    assert UNKNOWN in first.check.contents["w1", CONFLIST]
    assert first.check.contents["w1", DROP_IN] == first.drop_in


def test_the_reported_paths_are_the_files_that_changed(first):
    real, before, after = first.real, first.blank, first.worker_disk
    changed = {path for path in after if after[path] != before["w1"].get(path)}
    by_kubeadm = {"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/pki/ca.crt"}
    by_systemctl = {path for path in changed if ".wants/" in path}
    reported = {path for host, path in real.paths if host == "w1" and not path.startswith("/var/")}
    by_the_routes_unit = {"/etc/baremetal-kube/routes"}
    by_the_kubelet = {"/etc/systemd/logind.conf.d/99-kubelet.conf"}
    assert changed - by_kubeadm - by_systemctl - by_the_routes_unit - by_the_kubelet == reported


def test_no_secret_is_shown_or_logged(first):
    key = re.search(r"client-key-data: (\S+)", first.kubeconfig)[1]
    assert_no_secret(first.real.output, key[100:160])
    for text in (*first.journals, *first.kubeadm_files.values()):
        assert_no_secret(text)
    assert first.kubeconfig_mode == 0o600


def test_tokens_are_short_lived_and_the_ca_is_pinned(first):
    assert first.tokens
    assert [row.split()[1] for row in first.tokens if not re.fullmatch(r"[12]\dm", row.split()[1])] == []
    assert re.search(r'caCertHashes:\s+- "sha256:', first.kubeadm_files["w1"])


@pytest.mark.shares_cluster
def test_pods_services_dns_host_ports_and_egress_work(cluster):
    assert_network_works(cluster)


@pytest.mark.shares_cluster
def test_between_nodes_a_pod_keeps_its_address(cluster):
    source, target = traffic.addresses("echo-w1")[0], traffic.addresses("echo-w2")[0]
    traffic.expect("echo-w1", target, "echo-w2")
    assert f"src={source} dst={target}" in cluster.sh("w2", "conntrack --dump")


@pytest.mark.shares_cluster
def test_a_second_run_changes_restarts_and_downloads_nothing(cluster):
    pids, requests = cluster.pids(), cluster.lab.requests()
    run = cluster.play("bootstrap", "-vvv")
    assert run.changed == set()
    assert cluster.pids() == pids
    assert cluster.lab.requests() == requests
    assert run.output.count(f"<{cluster.lab.address('w1')}> SSH: EXEC") == 2


@pytest.mark.shares_cluster
def test_a_second_run_prints_at_most_sixty_lines(cluster):
    done = cluster.lab.run("ansible-playbook", "baremetal.kube.bootstrap", input="")
    # The lab's versions are past their end of life, which a notice says.
    lines = [line for line in done.stdout.splitlines() if not line.startswith("Notice for")]
    assert len(lines) <= 60, done.stdout
    assert "[WARNING]" not in done.stderr


@pytest.mark.shares_cluster
def test_the_manual_has_the_checks_of_the_cis_benchmark_that_a_default_cluster_does_not_pass(cluster):
    page, rows = (CHECKOUT / "docs/security.md").read_text(), cluster.play("audit").report["nodes"]
    listed = re.findall(r"[\d.]+\d", " ".join(re.findall(r"(?m)^\| ([\d., ]+) \|", page)))
    assert {number for row in rows.values() for number, passes in row["benchmark"].items() if not passes} == set(listed)
    for checks in (rows[host]["benchmark"] for host in ("cp1", "w1")):
        assert f"{sum(checks.values())} of {len(checks)}" in page


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_all_still_works_after_a_worker_reboots(cluster):
    restarts = get("pod", "echo-w1")["status"]["containerStatuses"][0]["restartCount"]
    cluster.lab.reboot("w1")

    def started_again():
        assert get("pod", "echo-w1")["status"]["containerStatuses"][0]["restartCount"] > restarts

    eventually(started_again)
    assert_network_works(cluster)
    assert cluster.play("bootstrap", "--check", "--limit=w1").changed == set()


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_kubelet_setting_restarts_that_kubelet_alone_and_labels_restart_nothing(cluster):
    awkward = """/opt/a b/$HOME/"q"/'s'/\\n/%i"""
    cluster.set(
        "w1",
        kube_kubelet_config={"maxPods": "42", "evictionHard": {"memory.available": "200Mi"}},
        kube_kubelet_extra_args={"volume-plugin-dir": awkward},
    )
    cluster.set("w2", **LABELLED)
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


@pytest.mark.shares_cluster
def test_labels_and_taints_are_removed_and_those_of_others_stay(cluster):
    playbook = cluster.roles("kubelet", "kubeadm")
    cluster.set("w2", **LABELLED)
    cluster.play(playbook, "--limit=w2")
    kubectl("label", "node", "w2", "theirs=1")
    kubectl("taint", "node", "w2", "theirs:PreferNoSchedule")
    cluster.set("w2", kube_node_labels={"rack": "r2"})
    assert cluster.play(playbook, "--limit=w2").restarts == set()
    node = get("node", "w2")
    assert {"rack": "r2", "theirs": "1"}.items() <= node["metadata"]["labels"].items()
    assert "node-role.kubernetes.io/edge" not in node["metadata"]["labels"]
    assert node["spec"]["taints"] == [{"key": "theirs", "effect": "PreferNoSchedule"}]
    kubectl("taint", "node", "w2", "theirs-")


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_run_killed_between_write_and_restart_is_healed(cluster):
    cluster.set("w1", kube_kubelet_config={"maxPods": 43})
    playbook, pids = cluster.roles("kubelet"), cluster.pids()
    cluster.kill_at("w1", "daemon-reload", playbook, "--limit=w1")
    assert "maxPods: 43" in cluster.sh("w1", f"cat {DROP_IN}")
    assert cluster.pids() == pids
    assert cluster.predicted(playbook, "--limit=w1").restarts == {("w1", "kubelet")}
    assert configz("w1")["maxPods"] == 43
    assert cluster.play(playbook, "--limit=w1").changed == set()


@pytest.mark.shares_cluster
def test_a_packaged_unit_and_env_file_do_not_hide_our_flags(cluster):
    packaged = "[Service]\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet\n"
    with (
        cluster.file("w1", "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", packaged),
        cluster.file("w1", "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n"),
    ):
        cluster.set("w1", kube_kubelet_extra_args={"max-pods": 44})
        cluster.play(cluster.roles("kubelet"), "--limit=w1")
    assert configz("w1")["maxPods"] == 44


@pytest.mark.shares_cluster
def test_a_role_on_its_own_changes_the_cpu_manager_policy_only_on_a_drained_node(cluster):
    static = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
    assert "default/echo-w1" in cluster.refuse(cluster.roles("kubelet"), "--limit=w1", kube_kubelet_config=static)


@pytest.mark.shares_cluster
def test_dead_leases_are_released_and_live_ones_kept(cluster):
    live = traffic.addresses("echo-w2")[0]
    dead = f"{LEASES}/{live.rpartition('.')[0]}.200"
    cluster.sh("w2", f"printf '{'f' * 64}\\r\\neth0' > {dead}; touch -d '1 hour ago' {LEASES}/*")
    assert cluster.play("routes", "--limit=w2").paths == {("w2", dead)}
    assert live in cluster.sh("w2", f"ls {LEASES}").split()


@pytest.mark.extended
def test_a_node_that_registers_again_gets_its_bridge_repaired_unless_pods_use_it(cluster):
    move_past_used_pod_cidrs()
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


# It leaves a flag on w1, which the next test does not mind.
@pytest.mark.shares_cluster
def test_a_setting_that_the_kubelet_does_not_use_fails_the_run(cluster):
    cluster.set("w1", kube_kubelet_config={"maxPods": 45}, kube_kubelet_extra_args={"max-pods": 44})
    run = cluster.fail(cluster.roles("kubelet", "kubeadm"), "--limit=w1")
    cluster.set("w1")
    assert "maxPods should be 45 and is 44" in run.errors


def test_neither_a_dead_control_plane_nor_a_rebuilt_one_leads_to_a_second_cluster(cluster):
    cluster.lab.add("cp2")
    cluster.lab.stop("cp1")
    errors = cluster.refuse("bootstrap", "--limit=cp2")
    assert "cp1 cannot be reached" in errors
    assert "A second cluster is never initialised" in errors

    cluster.lab.remove("cp2")
    cluster.lab.wipe("cp1")
    assert "w1 belongs to a cluster, but no control plane of it answers" in cluster.refuse("bootstrap", "--limit=cp1")
