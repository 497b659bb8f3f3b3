"""Rolling reboots, repairs, and the hooks and gates around each turn."""

import concurrent.futures
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support import packages
from support.clusters import EAGER_KUBELET, dual_stack
from support.site import Site
from support.workload import polling, replace_proxies, watch_the_api, web

ALWAYS = {"kube_maintenance_reboot": "always"}
GATE = {"api_version": "v1", "kind": "ConfigMap", "namespace": "default", "name": "storage"}
GATE["that"] = "data.health == 'ok'"


@pytest.fixture
def site(clusters):
    return clusters.get(dual_stack)


def boots(site):
    return {host: site.lab.boot_id(host) for host in site.lab.names()}


def rebooted_since(site, before):
    return [host for host, boot in boots(site).items() if boot != before[host]]


def cordoned():
    return [node["metadata"]["name"] for node in get("nodes")["items"] if node["spec"].get("unschedulable")]


def set_health(value):
    traffic.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "storage"}, "data": {"health": value}})


def hook(tmp_path, name, script):
    """A task file whose one task runs a script on the node."""
    path = tmp_path / f"{name}.yml"
    path.write_text(json.dumps([{"name": name, "ansible.builtin.shell": script}]))
    return str(path)


def noting_hooks(tmp_path):
    """Each notes whether the node is locked."""
    look = {"ansible.builtin.stat": {"path": "/var/lib/baremetal-kube/last-good/manifest.json"}, "register": "lock"}
    for when in ("before", "after"):
        note = {"path": "/root/hooks", "create": True, "line": when + " {{ lock.stat.exists | int }}"}
        (tmp_path / f"{when}.yml").write_text(json.dumps([look, {"ansible.builtin.lineinfile": note, "no_log": True}]))
    return {f"kube_{when}_node_tasks": str(tmp_path / f"{when}.yml") for when in ("before", "after")}


@pytest.mark.extended
def test_a_false_gate_holds_a_turn_whose_hooks_run_inside_it_and_at_its_deadline_says_what_it_saw(site, tmp_path):
    site.set("w1", kube_kubelet_config={"maxPods": 99}, kube_cluster_gates=[GATE], **noting_hooks(tmp_path))
    set_health("degraded")
    pids = site.pids()

    errors = site.refuse("bootstrap", kube_gate_timeout=1)
    assert "ConfigMap default/storage: data.health == 'ok' is not true, as data.health is \"degraded\"" in errors

    record = site.lab.state_dir / "record.jsonl"
    record.write_text("")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(site.play, "bootstrap")

        def is_at_the_gate():
            assert "Hand the order" in record.read_text()

        eventually(is_at_the_gate)
        assert not concurrent.futures.wait([run], 6).done
        assert not site.restarted_since(pids)
        set_health("ok")
        assert run.result().turns == ["w1"]
    assert site.restarted_since(pids) == {("w1", "kubelet")}
    assert site.sh("w1", "cat /root/hooks").splitlines() == ["before 1", "after 1"]

    site.update("w1", kube_kubelet_config={"maxPods": 98}, kube_after_node_tasks=hook(tmp_path, "fails", "false"))
    failed = site.fail("bootstrap")
    assert failed.report["nodes"]["w1"]["because"] == [
        "in the task: kube_after_node_tasks",
        "it is back on its last good files",
    ]
    config = json.loads(kubectl("get", "--raw=/api/v1/nodes/w1/proxy/configz").stdout)
    assert config["kubeletconfig"]["maxPods"] == 99


@pytest.mark.extended
def test_a_node_that_does_not_come_back_stops_the_round_and_stays_cordoned(site, tmp_path):
    replace_proxies()
    before = boots(site)
    disable = hook(tmp_path, "breaks", "systemctl disable ssh.service ssh.socket")
    site.set("w1", kube_before_node_tasks=disable, kube_reboot_timeout=10)

    run = site.fail("maintain", **ALWAYS)

    assert run.standing == {"cp1": "not reached", "w1": "failed", "w2": "not reached"}
    assert run.report["nodes"]["w1"]["because"][0] == "in the task: Reboot the host"
    assert (rebooted_since(site, before), cordoned()) == (["w1"], ["w1"])
    assert "w1 did not answer, so no more nodes are drained" in site.refuse("maintain", **ALWAYS)

    site.sh("w1", "systemctl enable --now ssh")
    before = boots(site)
    assert site.predicted("maintain", "--limit=w1,cp1", **ALWAYS).turns == ["w1", "cp1"]
    assert (rebooted_since(site, before), cordoned()) == (["cp1"], [])
    site.set("w1")
    site.assert_converged()


@pytest.mark.extended
def test_a_node_leaves_for_a_repair_and_only_its_return_lifts_the_cordon(site, tmp_path):
    replace_proxies()
    site.set("all", **noting_hooks(tmp_path))

    assert site.predicted("maintain", kube_maintenance_out="w1").turns == ["w1"]
    assert not site.play("maintain", kube_maintenance_out="w1").changed
    site.lab.reboot("w1")
    site.assert_converged()
    assert "w1 is out of service" in site.play("maintain", "--limit=w1", **ALWAYS).text
    assert ("node", "it is out of service; return it with kube_maintenance_back") in site.findings("w1")
    assert (cordoned(), site.sh("w1", "cat /root/hooks")) == (["w1"], "before 1\n")

    assert site.predicted("maintain", kube_maintenance_back="w1").turns == ["w1"]
    assert (cordoned(), site.sh("w1", "cat /root/hooks")) == ([], "before 1\nafter 1\n")
    assert not site.play("maintain", kube_maintenance_back="w1").changed


@pytest.mark.extended
def test_a_node_that_was_uncordoned_by_hand_after_a_repair_is_in_service(site):
    replace_proxies()
    site.play("maintain", kube_maintenance_out="w1")
    kubectl("uncordon", "w1")
    assert not [text for _, text in site.findings("w1") if "out of service" in text]
    assert site.predicted("maintain", kube_maintenance_out="w1").turns == ["w1"]
    assert cordoned() == ["w1"]

    kubectl("uncordon", "w1")
    before = boots(site)
    assert site.predicted("maintain", "--limit=w1", **ALWAYS).turns == ["w1"]
    assert (rebooted_since(site, before), cordoned()) == (["w1"], [])


@pytest.mark.extended
def test_an_operators_play_takes_turns_and_a_restart_of_the_control_plane_has_hooks(site, tmp_path):
    def playbook(hosts, serial):
        path = tmp_path / "own.yml"
        play = {"hosts": hosts, "serial": serial, "gather_facts": False, "roles": ["baremetal.kube.turn"]}
        path.write_text(json.dumps([play]))
        return path

    replace_proxies()
    site.set("all", kube_cluster_gates=[GATE], kube_maintenance_reboot="never", **noting_hooks(tmp_path))
    set_health("ok")
    assert "a control plane goes alone" in site.refuse(playbook("all", 3))
    run = site.predicted(playbook("kube_workers", 1))
    assert run.turns == ["w1", "w2"]
    assert {("w1", "drain w1"), ("w2", "uncordon w2")} <= run.actions

    patch = {"kind": "ClusterConfiguration", "scheduler": {"extraArgs": {"v": "1"}}}
    site.update("all", kube_kubeadm_patches="{{ lab_kubeadm_patches + [patch] }}", patch=patch)
    site.predicted("bootstrap")
    ran = {host: site.sh(host, "cut -d' ' -f1 /root/hooks").split() for host in site.lab.names()}
    assert ran == {host: ["before", "after"] for host in ("cp1", "w1", "w2")}


@pytest.mark.extended
def test_etcd_is_defragmented_when_that_pays(site):
    site.install_etcd_tool("cp1", "etcdctl")
    pki = "/etc/kubernetes/pki/etcd"
    etcdctl = f"etcdctl --cacert={pki}/ca.crt --cert={pki}/peer.crt --key={pki}/peer.key"
    site.sh("cp1", f"for n in $(seq 60); do head -c 1000000 /dev/zero | {etcdctl} put /filler; done")
    revision = json.loads(site.sh("cp1", f"{etcdctl} del /filler -w json"))["header"]["revision"]
    site.sh("cp1", f"{etcdctl} compact --physical {revision}; for n in 1 2 3; do {etcdctl} put /filler $n; done")
    size = "stat -c%s /var/lib/etcd/member/snap/db"
    before = int(site.sh("cp1", size))

    run = site.predicted("maintain")

    assert (run.turns, ("cp1", "defragment etcd") in run.actions, ("cp1", "drain cp1") in run.actions) == (
        ["cp1"],
        True,
        False,
    )
    assert int(site.sh("cp1", size)) < before / 3
    assert not site.play("maintain").changed


@pytest.mark.extended
def test_three_control_planes_and_two_workers_reboot_while_a_service_and_the_api_answer(lab):
    """w2 keeps its credentials in memory, and w3 is the Service's client."""
    site = Site(lab, control_planes=3, workers=3)
    networks = {"kube_pod_subnets": "198.18.0.0/16", "kube_service_subnets": "198.19.0.0/16"}
    site.set("all", kube_api_vip="192.0.2.100", kube_kubelet_config=EAGER_KUBELET, **networks)
    site.set("w2", kube_kubelet_identity="issued", kube_kubelet_credentials_tmpfs=True)
    site.play("bootstrap")
    kubectl("cordon", "w3")
    before = boots(site)

    with web(replicas=2, least=1) as address, polling(site, "w3", address) as answers, ThreadPoolExecutor() as pool:
        run = pool.submit(site.predicted, "maintain", "--limit=!w3", **ALWAYS)
        failures = watch_the_api(run)

    print(f"During the reboots, the Service had {len(answers)} requests")
    assert (run.result().turns, failures) == (["w1", "cp1", "cp2", "cp3", "w2"], [])
    assert [(when, answer) for when, answer in answers if not answer.startswith("web-")] == []
    assert len({answer for _, answer in answers}) >= 4, "the pods were replaced while the client asked"
    # Sooner, it is luck whether w3's kube-proxy has given up its connection to the API server that rebooted last.
    (server,) = get("pod", "--namespace=kube-system", "kube-apiserver-cp3")["status"]["containerStatuses"]
    stops = get("events", "--field-selector=reason=Killing")["items"]
    first = min(each["firstTimestamp"] for each in stops if each["source"]["host"] == "w2")
    waited = datetime.fromisoformat(first) - datetime.fromisoformat(server["state"]["running"]["startedAt"])
    assert waited > timedelta(seconds=45)
    assert (rebooted_since(site, before), cordoned()) == (["cp1", "cp2", "cp3", "w1", "w2"], ["w3"])
    site.assert_converged()


# It leaves a package on the workers, which the next tests do not mind.
@pytest.mark.shares_cluster
def test_a_round_upgrades_packages_reboots_where_needed_and_resumes_without_a_second_reboot(site):
    def await_second_boot():
        assert site.lab.boot_id("w1") not in (None, before["w1"])

    replace_proxies()
    site.set("all", kube_maintenance_packages=True)
    for host in ("w1", "w2"):
        packages.install_outdated(site, host)
    before, disk = boots(site), site.disk("w1", "/etc", "/usr", "/var/lib/apt", "/var/lib/dpkg", "/var/cache")

    check = site.play("maintain", "--check")
    assert site.disk("w1", "/etc", "/usr", "/var/lib/apt", "/var/lib/dpkg", "/var/cache") == disk
    assert check.standing == {"cp1": "no change", "w1": "drain", "w2": "drain"}
    assert f"package {packages.NAME}: 1 -> 2" in check.report["nodes"]["w1"]["because"]

    tasks = [(record["host"], record["task"]) for record in check.changing_tasks]
    reboot = next(number for number, (_, task) in enumerate(tasks, 1) if task.endswith("Reboot the host"))
    cut = site.kill_after(reboot, "maintain", kube_maintenance_reboot="if_needed")
    assert ("w1", f"reboot: services still run the old {packages.NAME}") in cut.actions
    eventually(await_second_boot)
    assert cordoned() == ["w1"]
    before = boots(site)

    assert site.play("maintain").turns == ["w1", "w2"]
    assert (rebooted_since(site, before), cordoned()) == (["w2"], [])
    for host in ("w1", "w2"):
        state = site.sh(host, f"dpkg-query --show {packages.NAME}; cat /etc/{packages.NAME}.conf")
        assert state.split() == [packages.NAME, "2", "edited"]
    assert not site.play("maintain").changed
    site.set("all")
