"""Routes between the nodes' pods keep themselves, with no run."""

import re
import time

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl

UNIT = "baremetal-kube-routes"
ROUTES = "ip -4 route show proto 107; ip -6 route show proto 107"


def requests_for_all_nodes():
    metrics = kubectl("get", "--raw=/metrics").stdout
    return sum(map(int, re.findall(r'(?m)^apiserver_request_total.*resource="nodes".*verb="LIST".* (\d+)$', metrics)))


def assert_routes(site, host, expected):
    def present():
        assert site.sh(host, ROUTES) == expected

    eventually(present, 10)


def test_they_return_after_a_flap_from_a_small_unit_that_does_not_poll(site):
    before, requests = site.sh("w1", ROUTES), requests_for_all_nodes()
    assert len(before.splitlines()) == 4
    assert requests
    four, six = site.lab.address("w1"), site.lab.address("w1", 6)
    defaults = [site.sh("w1", f"ip -{family} route show default").strip() for family in (4, 6)]
    assert site.sh("w1", f"ip link set eth0 down; ip address flush eth0; {ROUTES}") == ""
    eventually(lambda: site.sh("w1", f"""! grep -F '"missing": []' /run/{UNIT}/status.json"""))
    site.sh("w1", f"ip link set eth0 up; ip address add {four}/24 dev eth0; ip address add {six}/64 dev eth0 nodad")
    began = time.monotonic()
    assert_routes(site, "w1", before)
    took = time.monotonic() - began
    for route in filter(None, defaults):
        site.sh("w1", f"ip route add {route}")

    traffic.assert_runs_a_pod("w1", peer="peer")
    assert requests_for_all_nodes() == requests
    peak = int(site.sh("w1", f"grep VmHWM /proc/$(systemctl show -P MainPID {UNIT})/status").split()[1])
    print(f"The routes were back after {took:.1f} s, from a unit that had at most {peak / 1024:.1f} MiB.")
    assert peak < 30 * 1024


@pytest.mark.extended
def test_a_new_node_takes_pods_once_its_peers_reach_it_and_they_follow_it_in_and_out(site):
    before = site.sh("w1", ROUTES)
    site.sh("w2", f"systemctl stop {UNIT}")
    site.lab.add("w3")
    assert "nothing comes back from w2" in site.fail("join", "--limit=w3", kube_ready_timeout=4).errors
    assert "node.kubernetes.io/not-ready" in [taint["key"] for taint in get("node", "w3")["spec"]["taints"]]
    assert site.play("routes", "--limit=w2").restarts == {("w2", UNIT)}

    site.sh("w3", "sysctl net.ipv4.conf.default.arp_ignore=8")
    errors = site.fail("join", "--limit=w3", kube_ready_timeout=8).errors
    assert "It stays cordoned until a run finds that one does" in errors
    assert get("node", "w3")["spec"]["unschedulable"]
    site.sh("w3", "sysctl net.ipv4.conf.default.arp_ignore=0 net.ipv4.conf.cni0.arp_ignore=0")
    site.play("join", "--limit=w3")
    assert "unschedulable" not in get("node", "w3")["spec"]
    traffic.assert_runs_a_pod("w3", peer="peer")
    assert len(site.sh("w1", ROUTES).splitlines()) == 6

    site.play("reset", "--limit=w3", kube_reset_hosts="w3", kube_reset_confirm=True, kube_drain_force=True)
    assert_routes(site, "w1", before)
    assert site.sh("w3", f"{ROUTES}; pgrep -f '{UNIT}[.]pyz' || true") == ""
    site.lab.remove("w3")
