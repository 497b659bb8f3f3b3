"""An error quotes the line that explains it. The programs are real, and contact nothing."""

import http.server
import subprocess
import threading

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients.http import require_healthy
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import command, diagnosis, renewal, static_pods
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import health, health_relay
from ansible_collections.baremetal.kube.plugins.module_utils.poller import NotYet
from ansible_collections.baremetal.kube.plugins.module_utils.system import systemd
from labkit import programs
from support import pki
from support.apiserver import free_ports

LONG = "x" * 600
HELP = "[wait-control-plane] Waiting for the kubelet\n\nHere is one example how you may list containers:\n\t- crictl\n"
FAILURE = command.KubeadmFailed(["init"], HELP, f"W0101 a warning\nerror: {LONG} timed out\nTo see the stack trace\n")


def test_kubeadms_reason_is_the_headline_and_is_whole():
    assert str(FAILURE).splitlines() == [
        f"`kubeadm init` failed: error: {LONG} timed out",
        "Its last step was: [wait-control-plane] Waiting for the kubelet",
    ]


@pytest.fixture
def host(monkeypatch, tmp_path):
    """The kubelet runs, and no component answers. Return what writes a component's manifest and log."""
    monkeypatch.setattr(paths, "MANIFEST_DIR", str(tmp_path))
    monkeypatch.setattr(static_pods, "_POD_LOGS", str(tmp_path))
    monkeypatch.setattr(static_pods, "running", lambda part, node: {"uid"})
    monkeypatch.setattr(static_pods, "is_healthy", lambda part, record: False)
    monkeypatch.setattr(health, "require_alive", lambda: None)
    monkeypatch.setattr(systemd, "show", lambda name: systemd.Unit(name, "active", True, True, 1, 0, (), 2))

    def write(part, *logs):
        (tmp_path / f"{part}.yaml").write_text("")
        directory = tmp_path / f"kube-system_{part}-n1_uid/{part}"
        directory.mkdir(parents=True)
        for attempt, log in enumerate(logs):
            stamped = (f"T stderr P {line[:9]}\nT stderr F {line[9:]}\n" for line in log.splitlines())
            (directory / f"{attempt}.log").write_text("".join(stamped))

    return write


@pytest.mark.parametrize("part", static_pods.COMPONENTS)
def test_a_crashed_component_is_quoted_and_not_its_usage(host, part):
    program = (programs.etcd() if part == "etcd" else programs.kubernetes()) / part
    done = subprocess.run(["unshare", "--net", program, f"--{LONG}"], capture_output=True, text=True, timeout=60)
    host(part, done.stdout + done.stderr, done.stdout + done.stderr, "I0101 starting again")
    for message in (
        diagnosis.explain(FAILURE, {"name": "n1"}, 1),
        diagnosis.explain_upgrade(FAILURE, "n1", {part: {"earlier"}}, 1),
    ):
        headline = message.splitlines()[0]
        assert part in headline
        assert headline.endswith(f"-{LONG}")


def test_a_component_that_never_started_is_explained_by_the_kubelet(host, monkeypatch):
    cause = f'E0101 "Failed to create sandbox for pod" err="{LONG}: invalid argument" pod="kube-system/etcd-n1"'
    noise = 'E0101 "Failed to get status for pod" err="connection refused" pod="kube-system/etcd-n1"'
    monkeypatch.setattr(systemd, "journal", lambda name, since: f"{cause}\n{noise}\n")
    host("etcd")
    assert diagnosis.explain(FAILURE, {"name": "n1"}, 1).splitlines()[0].endswith(f"kubelet says: {cause}")


def test_a_failure_before_the_kubelet_started_is_kubeadms_alone(host):
    host("etcd", "Error: from an earlier try")
    assert diagnosis.explain(FAILURE, {"name": "n1"}, 3) == str(FAILURE)


def test_a_renewal_that_moves_no_end_fails(monkeypatch, tmp_path):
    certificate = tmp_path / "apiserver.crt"
    certificate.write_text(pki.Authority().issue("kube-apiserver").certificate)
    monkeypatch.setattr(paths, "MANIFEST_DIR", str(tmp_path))
    monkeypatch.setattr(renewal, "require_alive", lambda: None)
    monkeypatch.setattr(renewal.pki, "RENEWING", str(tmp_path / "renewing"))
    monkeypatch.setattr(command, "kubeadm", lambda *_: "Detected external ca")
    with pytest.raises(KubeError, match=r"apiserver\.crt still ends on .*\nDetected external ca"):
        renewal.renew(renewal.ends([str(certificate)]), {}, 1)


class Healthy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def test_a_kubelet_is_found_at_another_address_by_us_and_by_kubeadm(monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setattr(health, "HEALTHZ", f"http://127.0.0.1:{port}/healthz")
    with health_relay.to("127.0.0.2"), pytest.raises(NotYet, match="Service Unavailable"):
        require_healthy(health.HEALTHZ)
    with http.server.HTTPServer(("127.0.0.2", port), Healthy) as kubelet:
        threading.Thread(target=kubelet.serve_forever, daemon=True).start()
        try:
            health.require_alive()
            with health_relay.to("127.0.0.2"):
                require_healthy(health.HEALTHZ)
        finally:
            kubelet.shutdown()
    with pytest.raises(NotYet):
        health.require_alive()
