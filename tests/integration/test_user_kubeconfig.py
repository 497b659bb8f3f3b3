"""The steps of `kubeconfig`, with a real API server, and a real controller manager as its signer."""

import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import Client
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import csr_api, trust, users
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils import certificates, slots
from ansible_collections.baremetal.kube.plugins.plugin_utils.user_certificate import User
from labkit import programs
from support import loopback, pki, probes
from support.apiserver import ApiServer
from support.controller import Controller, machine
from support.lateness import late_answer

PODS = "/api/v1/namespaces/kube-system/pods"
TODAY = datetime.now(UTC).date()


def day(ahead):
    return TODAY + timedelta(days=ahead)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its CA lasts 100 days, and signs for 30."""
    directory = tmp_path_factory.mktemp("signer")
    with ApiServer(directory, authority=pki.Authority(days=100)) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "ADMIN_KUBECONFIG", str(server.admin_kubeconfig))
        published = {
            "metadata": {"name": "cluster-info"},
            "data": {"kubeconfig": yaml.dump(server.cluster, width=9999)},
        }
        server.admin.create(trust.CLUSTER_INFO.rpartition("/")[0], published)
        (directory / "ca.key").write_text(server.authority.key)
        command = [programs.kubernetes() / "kube-controller-manager", "--kubeconfig=admin.conf", "--secure-port=0"]
        command += ["--controllers=csrsigning", "--leader-elect=false", f"{users.DURATION_FLAG}=720h"]
        command += ["--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key"]
        with subprocess.Popen(command, cwd=directory, env={}, stderr=subprocess.DEVNULL) as signer:
            yield server
            signer.kill()


class Operator(Controller):
    """The control plane's steps run in this process."""

    def _answer(self, host, step, request):
        self.calls.append(request)
        return step(request, Changes(self.check_mode))

    def play(self):
        slots.ENROLMENT.add(self.hosts["cp1"].enrolment, "cp1")
        chosen = self.task("cluster", "user.choose")
        return chosen if chosen.get("failed") else self.task("cluster", "user.issue", server=chosen["server"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "alice.conf"


@pytest.fixture
def issue(server, path, monkeypatch):
    def issue(check_mode=False, url=server.url, **variables):
        given = {
            "user_name": "alice",
            "user_groups": "shop,ops",
            "user_until": day(10),
            "user_kubeconfig_path": str(path),
        }
        live = {"administered": {"server": url}} if url else {"admin_error": "It refuses the connection."}
        host = machine("cp1", probes.member)
        host.enrolment.pop("administered", None)
        host.enrolment.update(live)
        operator = Operator({"cp1": host}, None, check_mode, **given | variables)
        result = operator.play()
        assert "PRIVATE KEY" not in f"{operator.calls}{result}"
        return result | {"warnings": " ".join(warnings)}

    warnings = []
    monkeypatch.setattr(Changes, "warn", lambda _, text: warnings.append(text))
    return issue


def who(path, context=""):
    client = Client(kubeconfig.load(kubeconfig.InContext(str(path), context)))
    seen = client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})["status"]["userInfo"]
    return seen["username"], set(seen["groups"]) - {"system:authenticated"}


def test_the_server_knows_the_user_until_the_end_of_the_day_and_a_second_run_changes_nothing(issue, path):
    predicted = issue(check_mode=True)
    assert not path.exists()
    assert issue() == predicted
    assert (predicted["warnings"], who(path)) == ("", ("alice", {"shop", "ops"}))
    end = certificates.end(certificates.first(kubeconfig.load(path).client_certificate_pem))
    assert (end.date(), end.hour, end.minute // 10, path.stat().st_mode & 0o777) == (day(10), 23, 5, 0o600)
    before = path.read_bytes()
    assert not issue(user_groups=["ops", "shop", "ops"])["changed"]
    assert path.read_bytes() == before


@pytest.mark.parametrize("request_number", range(7))
def test_a_late_answer_neither_fails_the_signing_nor_leaves_a_request_behind(issue, path, server, request_number):
    with late_answer(request_number):
        issue()
    assert who(path) == ("alice", {"shop", "ops"})
    assert server.admin.get(csr_api.PATH)["items"] == []


def test_other_groups_or_another_day_take_a_new_certificate_and_another_address_does_not(issue, path, server):
    issue()
    assert f"earlier certificate of alice works until {day(10)}" in issue(user_groups="shop")["warnings"]
    assert who(path) == ("alice", {"shop"})
    assert issue(user_until=day(9), user_groups="shop")["changed"]
    before = kubeconfig.load(path)
    issue(url="https://moved.invalid", user_until=day(9), user_groups="shop")
    after = kubeconfig.load(path)
    assert (after.server, after.client_key_pem) == ("https://moved.invalid", before.client_key_pem)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_entries_are_kept(issue, path, server, encoding):
    path.write_text(yaml.dump(yaml.safe_load(server.admin_kubeconfig.read_text())).replace("\n", "\r\n"), encoding)
    result = issue(user_name="admin")
    assert "also has the credentials of tester" in result["warnings"]
    assert result["context"].startswith("user-admin@")
    assert (who(path), who(path, result["context"])) == (("admin", {"system:masters"}), ("admin", {"shop", "ops"}))


@pytest.mark.parametrize(
    ("variables", "phrase"),
    [
        ({"user_name": "system:node:w1"}, "kube_user_name: 'system:node:w1' is a name of the cluster's own"),
        ({"user_name": "kubernetes-admin"}, "could never be revoked"),
        ({"user_groups": "shop, system:masters"}, "kube_user_groups: 'system:masters'"),
        ({"user_name": "é" * 33}, "1 to 64 bytes"),
        ({"user_name": ""}, "kube_user_name is not set"),
        ({"user_until": None}, "kube_user_until is not set"),
        ({"user_until": "2020-01-01"}, "2020-01-01 is past"),
        *(({"user_until": text}, "is not a date") for text in ("2099-02-30", "30.6.2099", 20990630)),
        ({"user_until": "9999-12-31"}, "is after the end of the cluster's CA"),
        ({"user_kubeconfig_path": "/"}, "kube_user_kubeconfig_path: cannot add to /"),
        ({"url": None}, "No control plane answers whose API server works. cp1: It refuses"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(issue, path, variables, phrase):
    result = issue(**variables)
    assert (phrase in result["msg"], result["changed"], path.exists()) == (True, False, False), result["msg"]


def test_the_signers_limit_is_read_from_its_pod_and_else_seen_in_the_certificate(issue, path, server):
    assert "It is not as asked" in issue(user_until=day(40))["msg"]
    assert not path.exists()
    container = {"name": "main", "image": "a", "command": ["a", users.DURATION_FLAG, "720h"]}
    labels = {"component": "kube-controller-manager", "tier": "control-plane"}
    mirror = {"name": "signer", "labels": labels, "annotations": {"kubernetes.io/config.mirror": "1"}}
    server.admin.create(PODS, {"metadata": mirror, "spec": {"nodeName": "cp1", "containers": [container]}})
    refusal = issue(check_mode=True, user_until=day(40))["msg"]
    assert "signs for at most 720 hours" in refusal
    assert not issue(user_until=refusal.removesuffix(" or earlier.")[-10:]).get("failed")
    server.admin.delete(f"{PODS}/signer", {"gracePeriodSeconds": 0})


def test_a_server_that_rejects_the_credential_fails_the_run_and_a_silent_one_is_only_mentioned(
    issue, path, server, tmp_path
):
    def reject(connection):
        loopback.read_head(connection)
        connection.recv(2)
        connection.sendall(loopback.reply(401))

    tls = server.authority.issue("other", hosts=["127.0.0.1"]).server_context(tmp_path)
    with loopback.serving(reject, tls) as port:
        assert "does not work, and was discarded" in issue(url=f"https://127.0.0.1:{port}")["msg"]
    assert not path.exists()
    with loopback.serving(lambda connection: None, tls) as port:
        assert "was not tried from the controller" in issue(url=f"https://127.0.0.1:{port}")["warnings"]
    assert path.exists()


def test_a_day_that_is_almost_over_is_refused():
    signer = users.Signer("", datetime(2030, 6, 30, 23, 50, tzinfo=UTC).timestamp(), 2e9, 1e7)
    assert [len(list(User("a", [], date(2030, *last)).obstacles(signer))) for last in ((6, 30), (7, 1))] == [1, 0]
