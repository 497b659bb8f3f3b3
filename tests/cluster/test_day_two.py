"""Years of a cluster: plans, audits, bad changes, an upgrade and removals."""

import json

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support import kills
from support.clusters import EAGER_KUBELET, move_past_used_pod_cidrs
from support.site import Site
from support.workload import polling, replace_proxies, web

WORKERS = ("w1", "w2", "w3")
DROP_IN = "/etc/kubernetes/kubelet.conf.d/50-baremetal.conf"
LAST_GOOD = "/var/lib/baremetal-kube/last-good"
CLUSTER = {
    "kube_version": "1.33.4",
    "kube_kubelet_extra_args": {"registry-qps": 7},
    "kube_pod_subnets": "198.18.0.0/16",
    "kube_service_subnets": "198.19.0.0/16",
}
BAD = {
    "kubelet": ({"kube_kubelet_config": {"tlsMinVersion": "VersionTLS99"}}, "VersionTLS99"),
    "containerd": (
        {"kube_containerd_patches": "{{ lab_containerd_patches + [{'metrics': {'address': '192.0.2.250:1'}}] }}"},
        "192.0.2.250",
    ),
}
STATIC = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
KILLS = 1
CONTROL_PLANE = "pgrep --list-name '^(etcd|kube-apiserver|kube-controller|kube-scheduler)$'"
SERVICES = ["kubelet", pytest.param("containerd", marks=pytest.mark.extended)]


def uniform(clusters):
    site = Site(clusters.lab, control_planes=1, workers=3)
    site.set("all", **CLUSTER)
    site.set("cp1", kube_kubelet_config=EAGER_KUBELET)
    site.play("bootstrap")


def vary(site):
    site.update("cp1", kube_node_labels={"rack": "a"})
    site.set("w1", kube_kubelet_config={"maxPods": 50})
    site.set("w2", kube_containerd_patches="{{ lab_containerd_patches + [{'oom_score': 5}] }}")
    site.set("w3", kube_kubelet_config=STATIC)


def varied(clusters):
    site = clusters.get(uniform)
    vary(site)
    site.play("bootstrap")


@pytest.fixture
def site(clusters):
    return clusters.get(varied)


def is_ready(name):
    return {"Ready": "True"}.items() <= {
        c["type"]: c["status"] for c in get("node", name)["status"]["conditions"]
    }.items()


def assert_clean(site, *arguments):
    run = site.play("audit", *arguments, kube_audit_fail_on_drift=True)
    assert not run.changed
    assert {row["state"] for row in run.report["nodes"].values()} == {"ok"}


def other_cpu_policy(site, host):
    """Return a kubelet configuration that the node must be drained for."""
    return {} if "static" in site.sh(host, "cat /var/lib/kubelet/cpu_manager_state") else STATIC


def test_the_plan_has_a_row_for_each_kind_of_change_and_the_run_does_just_that(clusters, tmp_path):
    site = clusters.get(uniform)
    vary(site)
    kubectl("cordon", "w3")
    pids = site.pids()

    check = site.play("bootstrap", "--check", kube_report_path=str(tmp_path / "plan.json"))
    real = site.play("bootstrap")

    plan = json.loads((tmp_path / "plan.json").read_text())
    assert (plan["format"], plan["kind"]) == (1, "plan")
    assert {host: (row["change"], row["because"][0]) for host, row in plan["nodes"].items()} == {
        "cp1": ("files only", "kubelet flags --node-labels: unset -> rack=a"),
        "w1": ("restart kubelet", "kubelet maxPods: unset -> 50"),
        "w2": ("restart containerd", "containerd oom_score: unset -> 5"),
        "w3": ("drain", "the policy in cpu_manager_state changes"),
    }
    assert "w1 restart kubelet kubelet maxPods: unset -> 50" in check.text
    assert '"kube_report"' in check.output.partition("CUSTOM STATS")[2]
    check.assert_predicts(real)
    assert {(host, unit) for host, row in plan["nodes"].items() for unit in row["restarts"]} == site.restarted_since(
        pids
    )
    assert real.turns == ["w1", "cp1", "w2", "w3"]
    assert ("w3", "drain w3") in real.actions
    assert get("node", "w3")["spec"]["unschedulable"], "the operator's cordon stays"
    kubectl("uncordon", "w3")
    assert "cp1, w1, w2, w3 no change" in site.play("bootstrap", "--check").text
    clusters.keep(varied)


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_the_audit_finds_drift_and_is_clean_otherwise(site):
    assert_clean(site)
    site.sh("w1", f"sed -i 's/maxPods: 50/maxPods: 51/' {DROP_IN}; systemctl stop baremetal-kube-routes")
    site.sh("w2", "echo 'maxPods: 60' >> /var/lib/kubelet/config.yaml; sed -i 's,0/24,0/25,' /etc/cni/net.d/*")
    site.sh("w3", "cp /usr/bin/true /tmp/runc; mv /tmp/runc /usr/local/bin/runc")
    traffic.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "ghost"}})
    site.lab.add("w4")
    site.lab.stop("w4")
    disks = {host: site.disk(host, "/") for host in WORKERS}

    site.fail("audit", "--limit=w3", kube_audit_fail_on_drift="ture")
    run = site.fail("audit", kube_audit_fail_on_drift="yes")

    site.lab.remove("w4")
    kubectl("delete", "node", "ghost")
    assert {host: site.disk(host, "/") for host in WORKERS} == disks
    kinds = {host: {finding["kind"] for finding in row["findings"]} for host, row in run.report["nodes"].items()}
    assert kinds == {
        "cp1": set(),
        "w1": {"file", "routes"},
        "w2": {"process", "conflist"},
        "w3": {"binary"},
        "w4": {"unreachable"},
    }
    assert run.report["nodes_without_host"] == ["ghost"]
    assert run.report["nodes"]["cp1"]["certificates_end"]
    site.play("bootstrap", kube_rollout_batch=2)
    assert_clean(site)


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.shares_cluster
def test_a_setting_that_stops_a_service_is_undone_on_the_canary_and_goes_no_further(site, service):
    variables, cause = BAD[service]
    files, pids = site.sh("w1", f"cat {DROP_IN} /etc/containerd/config.toml"), site.pids()
    run = site.fail("bootstrap", **variables)
    assert f"{service} exits soon after each start" in run.errors
    assert cause in run.errors
    assert {host for host, _ in run.changed} == {"w1"}
    assert site.restarted_since(pids) == {("w1", service)}
    assert site.sh("w1", f"cat {DROP_IN} /etc/containerd/config.toml") == files
    assert is_ready("w1")


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.shares_cluster
def test_a_node_restores_itself_when_the_controller_dies_after_the_restart(site, service):
    files = site.sh("w1", f"cat {DROP_IN} /etc/containerd/config.toml")
    restart = f'"start --no-block {service}"'
    site.kill_at("w1", restart, "bootstrap", "--limit=w1", after=True, kube_undo_timeout=10, **BAD[service][0])
    eventually(lambda: site.sh("w1", f"test $(systemctl show -P NRestarts {service}) -gt 0"), 10)
    restored = f"Restored the last good state, and restarted: {service}"
    eventually(lambda: site.sh("w1", f"journalctl --unit=baremetal-kube-undo | grep '{restored}'"), 30)
    assert site.sh("w1", f"cat {DROP_IN} /etc/containerd/config.toml") == files
    eventually(lambda: site.sh("w1", "ctr version; ss -ltn | grep :10248"))
    assert is_ready("w1")
    assert site.play("bootstrap", "--limit=w1").restarts == set()


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_locked_node_is_left_alone_and_a_failing_gate_undoes_the_change(site):
    held = {"format": 1, "owner": "elsewhere/1", "files": {}}
    with site.file("w1", f"{LAST_GOOD}/manifest.json", json.dumps(held)):
        assert "the run elsewhere/1 is changing it" in site.fail("bootstrap", "--limit=w1", kube_lock_timeout=1).errors
    gate = {"kube_rollout_gates": ["metadata.labels.approved == 'yes'"], "kube_ready_timeout": 3}
    run = site.fail("bootstrap", "--limit=w1", kube_kubelet_config={"maxPods": 52}, **gate)
    assert "not true of the Node: metadata.labels.approved == 'yes'" in run.errors
    assert "maxPods: 50" in site.sh("w1", f"cat {DROP_IN}")


@pytest.mark.shares_cluster
def test_a_disruption_budget_stops_a_drain_which_names_the_pod_and_uncordons(site):
    replace_proxies()
    with web(replicas=2, least=2, pause=0):
        # The plan would refuse it otherwise.
        kubectl("annotate", "poddisruptionbudget", "web", "kube.baremetal/yields-to-drains=true")
        pod = get("pods", "--selector=pod=web")["items"][0]
        host = pod["spec"]["nodeName"]
        pids, policy = site.pids(), other_cpu_policy(site, host)
        run = site.fail("bootstrap", f"--limit={host}", kube_kubelet_config=policy, kube_drain_timeout=2)
        assert f"default/{pod['metadata']['name']} (a disruption budget holds it)" in run.errors
        assert "unschedulable" not in get("node", host)["spec"]
        assert site.pids() == pids


@pytest.mark.extended
@pytest.mark.shares_cluster
@pytest.mark.parametrize("by", ["kubectl", "a run"])
def test_an_eviction_while_the_controllers_have_no_leader_fails_requests_and_a_run_waits(site, by):
    with web(replicas=2, least=1) as address, polling(site, "cp1", address) as answers:
        host = get("pods", "--selector=pod=web")["items"][0]["spec"]["nodeName"]
        site.update(host, kube_kubelet_config=other_cpu_policy(site, host))
        site.sh("cp1", "pkill -KILL -f ^kube-controller-manager")
        if by == "kubectl":
            pod = get("pods", "--selector=pod=web", f"--field-selector=spec.nodeName={host}")["items"][0]["metadata"]
            kubectl("delete", "pod", pod["name"])
        site.play("bootstrap", f"--limit={host}")

    failed = [(when, answer) for when, answer in answers if not answer.startswith("web-")]
    print(f"{len(failed)} of {len(answers)} requests failed")
    assert bool(failed) == (by == "kubectl"), failed


def ask_for_a_wide_change(site, number):
    """Have the next run drain w3, change its kernel settings and labels, and restart both its services."""
    site.set(
        "w3",
        kube_kubelet_config=other_cpu_policy(site, "w3"),
        kube_containerd_patches=f"{{{{ lab_containerd_patches + [{{'oom_score': {number}}}] }}}}",
        kube_host_sysctls={"net.ipv4.tcp_keepalive_time": 100 + number},
        kube_node_labels={"point": number},
    )


@pytest.mark.shares_cluster
def test_a_run_killed_after_a_changing_task_is_healed_by_the_next(site, capsys):
    with web(replicas=2, least=1, pause=0):
        ask_for_a_wide_change(site, 0)
        check = site.play("bootstrap", "--check", "--limit=w3")
        assert (check.standing, check.restarts) == ({"w3": "drain"}, {("w3", "containerd"), ("w3", "kubelet")})
        for point in kills.points(check, KILLS, capsys):
            ask_for_a_wide_change(site, point)
            killed = site.kill_after(point, "bootstrap", "--limit=w3")
            print(f"Killed after task {point}: {killed.changing_tasks[-1]['task']}")
            site.play("bootstrap", "--limit=w3")
            assert is_ready("w3")
            assert "unschedulable" not in get("node", "w3")["spec"]
            assert_clean(site, "--limit=w3")


@pytest.mark.shares_cluster
def test_an_upgrade_is_checked_on_all_nodes_first(site):
    with site.file("w2", "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--cloud-config=/x\n"):
        errors = site.refuse("upgrade", kube_version="1.35.0")
    assert "1.35.0 skips a minor version after this node's 1.33.4. Upgrade to 1.34 first." in errors
    assert "w2: /etc/default/kubelet: --cloud-config was removed in Kubernetes 1.34" in errors


@pytest.mark.shares_cluster
def test_a_reset_needs_names_and_a_confirmation_never_deletes_through_a_mount_and_the_host_rejoins(site):
    errors = site.refuse("reset")
    assert "kube_reset_hosts is empty" in errors
    assert "kube_reset_confirm is not true" in errors
    volume = "/var/lib/kubelet/pods/x/volumes/my data"
    site.sh("w2", f"mkdir -p /srv/data '{volume}'; echo precious > /srv/data/file; mount --bind /srv/data '{volume}'")
    site.lab.exec("w2", "systemd-run", "--unit=busy", f"--working-directory={volume}", "sleep", "600")
    site.sh("w2", "nft 'add table inet own'; iptables -N MINE; iptables -A INPUT -j MINE")
    site.sh(
        "w2", "iptables -A MINE -s 192.0.2.0/24 -j ACCEPT; iptables -A MINE -i lo -j ACCEPT; iptables -P INPUT DROP"
    )
    confirmed = {"kube_reset_hosts": "w2", "kube_reset_confirm": "yes"}

    assert f"nothing was deleted: {volume}" in site.fail("reset", **confirmed).errors
    assert site.sh("w2", "systemctl stop busy; ls /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet.conf")
    cidr = get("node", "w2")["spec"]["podCIDR"]
    site.play("reset", **confirmed)

    assert site.sh("w2", "cat /srv/data/file") == "precious\n"
    assert (
        site.sh("w2", "find /var/lib/kubelet /etc/kubernetes /etc/cni/net.d /var/lib/cni/networks/* -mindepth 1") == ""
    )
    left = site.sh("w2", "nft list ruleset; ip link; ip route")
    assert "table inet own" in left
    assert "policy drop" in left
    site.lab.run("ansible", "w2", "--module-name=command", "--args=iptables -P INPUT ACCEPT", input="")
    assert [word for word in ("kube", "KUBE", "cni0", "198.18.") if word in left] == []
    eventually(lambda: site.sh("w1", f"! ip route | grep {cidr}"), 10)
    assert "NotFound" in kubectl("get", "node", "w2", check=False).stderr

    site.play("bootstrap", "--limit=w2")
    assert is_ready("w2")


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_reinstalled_host_rejoins_under_its_old_name_with_a_new_pod_cidr(site):
    move_past_used_pod_cidrs()
    old = get("node", "w3")["spec"]["podCIDR"]
    site.lab.wipe("w3")
    site.play("reset", kube_reset_hosts=["w3"], kube_reset_confirm=True)
    site.play("bootstrap")
    assert is_ready("w3")
    assert get("node", "w3")["spec"]["podCIDR"] != old


@pytest.mark.extended
@pytest.mark.shares_cluster
@pytest.mark.parametrize(
    ("playbook", "variables"),
    [("upgrade", {"kube_certificate_renew_days": 400}), ("rotate", {"kube_rotate": "certificates"})],
    ids=["upgrade", "rotate"],
)
def test_certificates_are_renewed_on_request(site, playbook, variables):
    serial = "openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver.crt"
    before = site.sh("cp1", serial)
    assert "kube_rotate" in site.refuse("rotate")
    run = site.predicted(playbook, "--limit=cp1", **variables)
    assert ("cp1", "renew the control plane's certificates") in run.actions
    served = site.sh("cp1", "openssl s_client -connect 127.0.0.1:6443 < /dev/null | openssl x509 -noout -serial")
    assert before != site.sh("cp1", serial) == served


@pytest.mark.extended
def test_a_failure_in_one_batch_counts_against_the_next(site):
    site.lab.add("w4")
    site.play("bootstrap", "--limit=w4")
    site.update("w2", kube_rollout_gates=["metadata.labels.approved == 'yes'"], kube_ready_timeout=3)

    def roll_out(budget):
        """Label w1, then w2 and w3, then w4. Return the errors, and the nodes that got the label."""
        asked = {"kube_node_labels": {"budget": budget}, "kube_rollout_max_failures": budget, "kube_rollout_batch": 2}
        errors = site.fail("bootstrap", "--limit=kube_workers", **asked).errors
        assert "not true of the Node: metadata.labels.approved == 'yes'" in errors
        return errors, [node["metadata"]["name"] for node in get("nodes", f"--selector=budget={budget}")["items"]]

    errors, labelled = roll_out(0)
    assert "The rollout stops here, since w2 failed and kube_rollout_max_failures is 0" in errors
    assert labelled == ["w1", "w3"]
    errors, labelled = roll_out(1)
    assert "The rollout stops here" not in errors
    assert labelled == ["w1", "w3", "w4"]


# `make test` does this with three control planes.
@pytest.mark.extended
def test_an_interrupted_upgrade_resumes_and_the_service_answers_throughout(site):
    replace_proxies()
    site.update("all", kube_version="1.34.3", kube_rollout_batch=2)
    assert set(site.play("upgrade", "--check").standing.values()) == {"drain"}

    with web(replicas=2, least=1) as address, polling(site, "cp1", address) as answers:
        site.kill_at("w1", '"stop kubelet"', "upgrade", seconds=600)
        upgraded = site.sh("cp1", CONTROL_PLANE)
        run = site.play("upgrade")

    print(f"{len(answers)} requests were made during the upgrade")
    assert [(when, answer) for when, answer in answers if not answer.startswith("web-")] == []
    assert len({answer for _, answer in answers}) >= 4, "both pods were replaced while the client asked"
    assert sorted(run.turns) == list(WORKERS)
    assert site.sh("cp1", CONTROL_PLANE) == upgraded
    for node in get("nodes")["items"]:
        assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"
        assert "unschedulable" not in node["spec"]
    assert json.loads(kubectl("get", "--raw=/version").stdout)["gitVersion"] == "v1.34.3"
    assert '"registryPullQPS":7' in kubectl("get", "--raw=/api/v1/nodes/w1/proxy/configz").stdout
    assert_clean(site)
