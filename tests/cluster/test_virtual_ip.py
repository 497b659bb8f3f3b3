"""Real keepalived on three blank hosts, with stand-ins for their API servers. The tests build on each other."""

import json

import pytest
from labkit.traffic import eventually
from support.site import Site

pytestmark = pytest.mark.extended

VIP = "192.0.2.100"
HOSTS = ("cp1", "cp2", "cp3")
SERVICE = "baremetal-kube-vip"
# Answers after as many seconds as /run/delay says, and notes each delay that it has sat out.
STAND_IN = """
import http.server, ssl, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        delay = open("/run/delay").read().strip() or "0"
        time.sleep(float(delay))
        print(delay, file=open("/run/delays", "a"))
        self.send_response(200)
        self.end_headers()

server = http.server.ThreadingHTTPServer(("", 6443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/run/certificate", "/run/key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
CERTIFICATE = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=api -keyout /run/key -out /run/certificate"


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=3, workers=0)
    site.set("all", kube_api_vip=VIP, kube_preflight_skip="ports")
    return site


@pytest.fixture(scope="module")
def playbook(site):
    path = site.lab.state_dir / "virtual-ip.json"
    play = {"hosts": "all", "gather_facts": False, "roles": ["baremetal.kube.host"]}
    path.write_text(json.dumps([{**play, "tasks": [{"baremetal.kube.converge": {"role": "kubeadm"}}]}]))
    return path


def holders(site, hosts=HOSTS):
    return [host for host in hosts if site.sh(host, f"ip -oneline address show to {VIP}")]


def comes_to(site, *allowed, among=HOSTS):
    def held():
        found = holders(site, among)
        assert found in [[host] for host in allowed], [log(site, host) for host in among]
        return found

    return eventually(held, 30)


def holders_until(site, command, hosts):
    """Return every set of holders that is seen until a command succeeds on all these hosts."""
    seen = set()

    def done():
        seen.add(tuple(holders(site)))
        for host in hosts:
            site.sh(host, command)

    eventually(done)
    return seen


def log(site, host):
    return site.sh(host, f"journalctl --unit={SERVICE} --output=cat --lines=12")


def serve(site, host):
    site.write(host, "/run/api.py", STAND_IN)
    site.sh(host, f"{CERTIFICATE}; echo 0 > /run/delay; systemd-run --unit=api python3 /run/api.py")


def test_with_no_api_server_at_all_some_host_holds_the_address(site, playbook):
    site.play(playbook)
    comes_to(site, *HOSTS)
    assert site.play(playbook).changed == set()


def test_it_goes_to_the_host_whose_api_server_comes_up(site):
    # Among equals, the protocol prefers the highest address.
    serve(site, "cp1")
    comes_to(site, "cp1")


def test_a_host_with_no_api_server_keeps_out_even_if_it_hears_no_advertisement(site):
    site.sh("cp3", f"iptables -A INPUT -p 112 -j DROP; systemctl restart {SERVICE}")
    # After missing three, a member takes over.
    missed_six = "iptables-save --counters | grep --extended-regexp '^.([6-9]|[0-9]{2,}):.* -j DROP'"
    try:
        assert holders_until(site, missed_six, ["cp3"]) == {("cp1",)}
    finally:
        site.sh("cp3", "iptables -F INPUT")


def test_it_is_held_throughout_while_every_api_server_is_slow(site):
    for host in ("cp2", "cp3"):
        serve(site, host)
    assert holders_until(site, "grep 0 /run/delays", HOSTS) == {("cp1",)}
    for host in HOSTS:
        site.sh(host, "echo 5 > /run/delay")
    assert holders_until(site, "test $(grep --count 5 /run/delays) -ge 3", HOSTS) == {("cp1",)}
    assert "VRRP_Script(ready) failed (exited with status 28)" in log(site, "cp1")


def test_a_ready_api_server_is_preferred_to_a_slow_one(site):
    site.sh("cp2", "echo 0 > /run/delay")
    comes_to(site, "cp2")


def test_a_slow_api_server_takes_over_from_a_dead_host(site):
    site.lab.stop("cp2")
    comes_to(site, "cp1", "cp3", among=("cp1", "cp3"))
