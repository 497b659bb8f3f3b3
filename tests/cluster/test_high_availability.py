"""One control plane grows to three behind a new virtual IP, and those lose members, their quorum and their disks."""

import base64
import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support import kills
from support.clusters import EAGER_KUBELET
from support.encryption import AUDIT_LOG, at, keys, new_secret, secrets_at
from support.site import Site, assert_no_secret
from support.workload import ask_the_api, await_heartbeat, container_of, polling, replace_proxies, watch_the_api, web

VIP, BALANCER = "192.0.2.100", "127.0.0.1:6743"
SERVED_CERTIFICATE = "openssl s_client -connect 127.0.0.1:6443 < /dev/null | openssl x509 -noout -text"
CONTROL_PLANES = ("cp1", "cp2", "cp3")
ALONE = {
    "kube_version": "1.33.4",
    "kube_pod_subnets": "198.18.0.0/16",
    "kube_service_subnets": "198.19.0.0/16",
    "kube_kubelet_config": EAGER_KUBELET,
}
CLUSTER = {**ALONE, "kube_api_vip": VIP}


def blank(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.set("all", **ALONE)
    return site


def add_hosts(site):
    for host in ("cp2", "cp3"):
        site.lab.add(host)
    site.reorder("kube_control_plane", ["cp3", "cp2", "cp1"])
    site.set("all", **CLUSTER)


def endpoints_in_use(site):
    """Of the worker's kubelet, kube-proxy, cluster-info, kubeadm and the admin kubeconfig."""
    maps = [("kube-system", "kube-proxy"), ("kube-public", "cluster-info"), ("kube-system", "kubeadm-config")]
    texts = ["\n".join(get("configmap", f"--namespace={space}", name)["data"].values()) for space, name in maps]
    texts += [site.sh("w1", "cat /etc/kubernetes/kubelet.conf"), site.sh("cp1", "cat /etc/kubernetes/admin.conf")]
    return {re.search(r"(?:server: https://|controlPlaneEndpoint: )(\S+)", text)[1] for text in texts}


def holder_of_the_address(site):
    (holder,) = [host for host in CONTROL_PLANES if f" {VIP}/" in site.sh(host, "ip address")]
    return holder


def one(clusters):
    blank(clusters.lab).play("bootstrap")


def one_behind_another_address(clusters):
    site = blank(clusters.lab)
    site.update("all", kube_api_vip="192.0.2.101")
    site.play("bootstrap")


def three(clusters):
    site = clusters.get(one)
    add_hosts(site)
    site.play("bootstrap")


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


@pytest.mark.extended
def test_a_killed_init_is_resumed(lab, clusters):
    site = blank(lab)
    site.kill_at("cp1", '"restart kubelet"*', "bootstrap", after=True)
    assert ("cp1", "resume kubeadm init as cp1") in site.play("bootstrap").actions
    clusters.keep(one)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("cluster", "setting", "endpoint", "held"),
    [
        pytest.param(one, {"kube_api_local_balancer": True}, BALANCER, [], id="to the local balancer"),
        pytest.param(one_behind_another_address, {"kube_api_vip": VIP}, f"{VIP}:6443", [VIP], id="between virtual IPs"),
    ],
)
def test_a_move_killed_after_a_changing_task_is_finished_by_the_next_run(
    clusters, capsys, cluster, setting, endpoint, held
):
    site = clusters.get(cluster)
    assert "which takes every host, and this run lacks w1" in site.refuse("bootstrap", "--limit=cp1", **setting)
    check = site.play("bootstrap", "--check", **setting)
    clusters.give_back()
    for point in kills.points(check, 1, capsys):
        site = clusters.get(cluster)
        site.kill_after(point, "bootstrap", **setting)
        site.update("all", **setting)

        site.play("bootstrap")

        assert endpoints_in_use(site) == {endpoint}
        assert re.findall(r"192\.0\.2\.1\d\d", site.sh("cp1", "ip address")) == held
        site.assert_converged()


def test_one_control_plane_grows_to_three_behind_a_new_virtual_ip_whatever_their_order(clusters):
    site = clusters.get(one)
    add_hosts(site)
    check, run = site.play("bootstrap", "--check"), site.play("bootstrap", "-vvv")
    check.assert_predicts(run)
    assert_no_secret(run.output)
    assert [action for _, action in run.actions if "kubeadm init" in action] == []
    assert len(get("nodes", "--selector=node-role.kubernetes.io/control-plane")["items"]) == 3
    assert run.turns == ["cp1", "w1"]
    assert endpoints_in_use(site) == {f"{VIP}:6443"}
    assert f"https://{VIP}:6443" in kubectl("config", "view", "--minify").stdout
    site.assert_converged()
    clusters.keep(three)


@pytest.mark.extended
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
    changes = {"kube_dns_domain": "other.local", "kube_service_subnets": "198.19.0.0/17"}
    errors = site.refuse("bootstrap", "--limit=cp1", kube_version="1.33.5", **changes)
    assert "networking.dnsDomain cannot change from cluster.local to other.local" in errors
    assert "The subnets of a live cluster cannot change" in errors
    assert "kube_version: 1.33.5 is not this node's 1.33.4" in errors


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_the_timers_renew_short_lived_certificates_one_control_plane_at_a_time(site):
    timer, pki = "baremetal-kube-upkeep.timer", "/etc/kubernetes/pki"
    for host in CONTROL_PLANES:
        site.sh(host, f"systemctl stop {timer}")
        site.shorten_certificates(host, "10m")
        # As if they had been issued a quarter of an hour ago. The timer would first look in 20 s, and then each minute.
        site.sh(host, f"touch --date=-15min {pki}/*.crt {pki}/etcd/*.crt /etc/kubernetes/*.conf")
    for host in CONTROL_PLANES:
        site.sh(host, f"systemctl start {timer}")
    fewest = 3

    def all_are_done():
        nonlocal fewest
        fewest = min(fewest, sum(":6443 " in site.sh(host, "ss -ltn") for host in CONTROL_PLANES))
        for host in CONTROL_PLANES:
            site.sh(host, "grep -q '\"error\": null' /var/lib/baremetal-kube/upkeep/renewal.json")

    eventually(all_are_done, 240)

    assert fewest == 2
    for host, port in itertools.product(CONTROL_PLANES, (6443, 2379)):
        site.sh(host, f"openssl s_client -connect 127.0.0.1:{port} < /dev/null | openssl x509 -checkend 30000000")
    site.play("audit", kube_audit_fail_on_drift=True)


@pytest.mark.shares_cluster
def test_a_secret_is_neither_in_the_files_of_etcd_nor_in_the_audit_log(site):
    name, text = new_secret(at(site, "cp2"))
    assert secrets_at(site, "cp3")[name] == text
    search = "grep -rla -e {} -e {} /var/lib/etcd /var/log/kubernetes || true"
    for host in CONTROL_PLANES:
        assert "/var/lib/etcd/" in site.sh(host, search.format(name, name))
        assert site.sh(host, search.format(text, base64.b64encode(text.encode()).decode())) == ""
    assert AUDIT_LOG in site.sh("cp2", search.format(name, name))


@pytest.mark.shares_cluster
def test_a_rotation_killed_after_a_changing_task_loses_no_secret(site, capsys):
    rotate, (old,) = {"kube_rotate": "encryption_key"}, keys(site, "cp1")
    assert "takes every control plane, and this run lacks cp3" in site.refuse("rotate", "--limit=cp1,cp2", **rotate)
    check, written, done = site.play("rotate", "--check", **rotate), secrets_at(site, "cp1"), 0
    rewrite = [task["result"]["actions"] for task in check.changing_tasks].index(["write all Secrets anew"]) + 1

    # Each run goes on from the one before, so one rotation is cut at all these points. None skips the rewrite.
    for point in sorted(kills.points(check, 2, capsys)):
        site.kill_after(point - done + (done >= rewrite), "rotate", **rotate)
        done = point
        written |= dict(new_secret(at(site, host)) for host in CONTROL_PLANES)
        assert [secrets_at(site, host) for host in CONTROL_PLANES] == [written] * 3
    run = site.play("bootstrap")

    (new,) = {key for host in CONTROL_PLANES for key in keys(site, host)}
    assert new != old
    assert [secrets_at(site, host) for host in CONTROL_PLANES] == [written] * 3
    assert_no_secret(run.output + json.dumps(run.records), old, new)


@pytest.mark.shares_cluster
def test_two_lose_power_and_recover_keeps_every_write_and_they_boot_without_harm_and_join_again(site):
    confirmed, written = {"kube_recover_confirm": True}, []
    assert "etcd has a quorum" in site.refuse("recover", **confirmed)

    def write():
        # Through the survivor, whose own member has a write by the time that it is acknowledged.
        there = (f"--server=https://{site.lab.address('cp2')}:6443", "--request-timeout=3s")
        while not kubectl(*there, "create", "configmap", f"write-{len(written)}", check=False).returncode:
            written.append(f"write-{len(written)}")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        eventually(lambda: writer.done() or require(len(written) > 5))
        assert not writer.done()
        list(pool.map(site.lab.stop, ("cp1", "cp3")))
    assert "kube_recover_confirm is not true" in site.refuse("recover")

    site.predicted("recover", **confirmed)

    eventually(lambda: kubectl("create", "configmap", "after-the-recovery"))
    assert nodes_with_ready_pods() <= {"cp2", "w1"}
    assert set(written) <= {item["metadata"]["name"] for item in get("configmaps")["items"]}
    assert site.sh("cp2", "ls /var/lib/baremetal-kube/replaced/*/var/lib/etcd/member/snap/db")
    for host in ("cp1", "cp3"):
        site.lab.start(host)
    for host in ("cp1", "cp3"):
        eventually(lambda host=host: site.sh(host, "test -e /etc/kubernetes/baremetal-fenced-etcd.yaml"))
    assert holder_of_the_address(site) == "cp2"
    kubectl("create", "configmap", "after-they-booted")

    run = site.predicted("bootstrap")

    assert run.standing == {"cp3": "rebuild", "cp2": "no change", "cp1": "rebuild", "w1": "no change"}
    assert_each_api_server_has(site, "after-they-booted")
    site.assert_converged()


def require(condition):
    assert condition


def nodes_with_ready_pods():
    pods = get("pods", "--all-namespaces")["items"]
    conditions = [(pod["spec"].get("nodeName"), each) for pod in pods for each in pod["status"].get("conditions", [])]
    return {node for node, each in conditions if (each["type"], each["status"]) == ("Ready", "True")}


def assert_each_api_server_has(site, name):
    for host in CONTROL_PLANES:
        kubectl(f"--server=https://{site.lab.address(host)}:6443", "get", "configmap", name)


@pytest.mark.shares_cluster
def test_three_wiped_control_planes_are_restored(site, tmp_path):
    kubectl("create", "configmap", "before-the-backup")
    name, text = new_secret()
    traffic.apply(traffic.pod("survivor", "w1"))
    traffic.addresses("survivor")
    running = container_of("survivor")
    site.play("backup", kube_backup_path=str(tmp_path / "backup"))
    for host in CONTROL_PLANES:
        site.lab.wipe(host)

    site.predicted("restore", kube_restore_path=str(tmp_path / "backup"), kube_restore_confirm=True)

    assert_each_api_server_has(site, "before-the-backup")
    assert [secrets_at(site, host)[name] for host in CONTROL_PLANES] == [text] * 3
    await_heartbeat("w1")
    assert container_of("survivor") == running
    site.assert_converged()
    kubectl("delete", "pod", "survivor")


@pytest.mark.extended
def test_a_new_machine_is_restored_behind_the_same_endpoint_in_an_air_gap(site, tmp_path, request):
    path = str(tmp_path / "backup")
    kubectl("create", "configmap", "from-the-old-machines")
    site.play("backup", kube_backup_path=path)
    site.update("all", kube_bundle_path=str(tmp_path / "bundle.tar"))
    site.play("bundle")
    site.lab.add("cp4")
    for host in CONTROL_PLANES:
        site.lab.remove(host)
    # A bundle has no packages.
    site.play(site.roles("host"), "--limit=cp4")
    site.lab.offline()
    request.addfinalizer(site.lab.online)

    run = site.predicted("restore", kube_restore_path=path, kube_restore_confirm=True)

    assert "The control planes cp1, cp2, cp3 are not in the inventory" in run.text
    kubectl("get", "configmap", "from-the-old-machines")
    assert nodes_with_ready_pods() <= {"cp4", "w1"}
    await_heartbeat("w1")
    kubectl("delete", "node", *CONTROL_PLANES)
    site.assert_converged("--limit=cp4")


# It leaves a newer version, which the next test does not mind.
@pytest.mark.shares_cluster
def test_three_control_planes_are_upgraded_while_the_api_and_a_service_answer_and_a_killed_run_resumes(site):
    def upgrade():
        site.kill_at("w1", '"stop kubelet"', "upgrade", seconds=900)
        return site.play("upgrade")

    replace_proxies()
    site.update("all", kube_version="1.34.3")
    anywhere = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
    with (
        web(replicas=2, least=1, tolerations=anywhere) as address,
        polling(site, "cp1", address) as answers,
        ThreadPoolExecutor() as pool,
    ):
        resumed = pool.submit(upgrade)
        failures = watch_the_api(resumed)

    print(f"During the upgrade, the Service had {len(answers)} requests")
    assert (resumed.result().turns, failures) == (["w1"], [])
    assert [(when, answer) for when, answer in answers if not answer.startswith("web-")] == []
    assert len({answer for _, answer in answers}) >= 4, "both pods were replaced while the client asked"
    for host in CONTROL_PLANES:
        version = kubectl(f"--server=https://{site.lab.address(host)}:6443", "get", "--raw=/version").stdout
        assert json.loads(version)["gitVersion"] == "v1.34.3"
    for node in get("nodes")["items"]:
        assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"
        assert "unschedulable" not in node["spec"]
    site.play("audit", kube_audit_fail_on_drift=True)


def test_a_dead_control_plane_is_removed_and_a_live_one_is_not_while_that_would_break_quorum(site):
    dead = holder_of_the_address(site)
    site.lab.stop(dead)
    eventually(ask_the_api)
    # The drain of one that runs a Service's pod would wait for kube-proxy to get over the death.
    dns = {pod["spec"].get("nodeName") for pod in get("pods", "-A", "--selector=k8s-app=kube-dns")["items"]}
    live = min((host for host in CONTROL_PLANES if host != dead), key=dns.__contains__)
    site.update("all", kube_reset_confirm=True)
    assert "etcd would be left without a quorum" in site.refuse("reset", kube_reset_hosts=live)
    # The node controller would say so after 50 s.
    lost = json.dumps({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    eventually(lambda: kubectl("patch", "node", dead, "--subresource=status", f"--patch={lost}"))
    assert (dead, f"remove {dead} from etcd") in site.play("reset", kube_reset_hosts=dead).actions
    assert dead not in [node["metadata"]["name"] for node in get("nodes")["items"]]

    site.hide(dead)
    assert (live, f"remove {live} from etcd") in site.play("reset", kube_reset_hosts=live).actions
    eventually(lambda: kubectl("create", "configmap", "written-by-the-last-member"))


@pytest.mark.extended
def test_the_first_control_plane_is_removed_and_the_local_balancer_follows_the_others(site):
    site.play("reset", kube_reset_hosts="cp1", kube_reset_confirm=True)
    await_heartbeat("w1")
    site.update("all", kube_api_local_balancer=True)

    run = site.predicted("bootstrap")

    assert run.standing["cp1"] == "join"
    assert endpoints_in_use(site) == {BALANCER}
    servers = "grep -o '192.0.2.1.' /etc/baremetal-kube/haproxy-servers.cfg | sort -u"
    assert site.sh("w1", servers).split() == list(map(site.lab.address, CONTROL_PLANES))
    site.assert_converged()
    for host in CONTROL_PLANES:
        site.lab.stop(host)
        # Its Node is not Ready after 50 s without one.
        await_heartbeat("w1", 30)
        site.lab.start(host)
        eventually(lambda host=host: kubectl(f"--server=https://{site.lab.address(host)}:6443", "get", "--raw=/readyz"))
    kubectl("delete", "node", "cp3")
    eventually(lambda: require(site.lab.address("cp3") not in site.sh("w1", servers)), 30)


@pytest.mark.extended
def test_the_api_outlives_the_holder_of_the_address_and_a_worker_still_joins(site):
    holder = holder_of_the_address(site)
    site.lab.stop(holder)
    stopped = time.monotonic()
    eventually(ask_the_api)
    print(f"The API answered again after {time.monotonic() - stopped:.1f} s")
    site.lab.add("w2")
    site.play("bootstrap", "--limit=w2")
    assert get("node", "w2")["spec"]["podCIDR"]

    with_patch(site, apiServer={"extraArgs": {"v": 1}})
    errors = site.fail(site.roles("kubeadm"), f"--limit=kube_control_plane:!{holder}").errors
    assert "etcd would lose its quorum" in errors
    assert f"because {holder} of its 3 members" in errors
