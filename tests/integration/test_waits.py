"""Long waits say what they wait for, and do not ask more for being long."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import ready
from ansible_collections.baremetal.kube.plugins.module_utils.cluster.node_watch import NodeWatch
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import health
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, WaitTimeout, poll
from ansible_collections.baremetal.kube.plugins.module_utils.resources.order import ORDER
from ansible_collections.baremetal.kube.plugins.plugin_utils import waiting
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS
from support import loopback, modules, pki
from support.apiserver import NODES, free_ports

ACTIONS = Path(__file__).resolve().parents[2] / "plugins/action"


def test_a_slow_task_tells_what_it_waits_for_while_it_runs(tmp_path):
    options = {"kubeconfig": tmp_path / "never.conf", "node_name": "w1", "timeout": waiting.FIRST_AFTER + 1}
    task = {"baremetal.kube.podcidr_wait": options, "failed_when": False}
    assert re.search(r"localhost: waiting 1\d s so far for .* a pod CIDR", modules.playbook(tmp_path, [task]))


def test_the_notices_name_only_variables_that_exist():
    of_resources = [each.awaited for each in ORDER if not each.module]
    awaited = " ".join([*of_resources, *(path.read_text() for path in ACTIONS.glob("*.py"))])
    assert set() < set(re.findall(r"\((kube_\w+)\)", awaited)) <= set(PARSERS)


@pytest.fixture
def watched(apiserver, node_name, tmp_path, monkeypatch):
    """A Node that is not Ready, whose kubelet is a health endpoint on loopback."""

    def healthy(connection):
        loopback.read_head(connection)
        connection.sendall(loopback.reply(200, "ok"))

    def report(status, message):
        conditions = [{"type": "Ready", "status": status, "message": message}]
        apiserver.admin.merge_patch(f"{NODES}/{node_name}/status", {"status": {"conditions": conditions}})

    apiserver.create_node(node_name)
    report("False", "no CNI")
    front = loopback.FaultyFront(apiserver)
    with loopback.serving(front) as port, loopback.serving(healthy) as kubelet:
        monkeypatch.setattr(health, "HEALTHZ", f"http://127.0.0.1:{kubelet}/healthz")
        path = pki.write_kubeconfig(tmp_path / "kubelet.conf", {"server": f"http://127.0.0.1:{port}"}, {})
        yield str(path), front, report


def test_one_watch_follows_a_node_until_it_is_ready(watched, node_name):
    kubeconfig, front, report = watched
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(ready.until_ready, kubeconfig, node_name, Deadline(100))
        front.await_watch()
        report("False", "still no CNI")
        report("True", "")
        wait.result()
    assert front.verbs == ["watch"]


def test_a_node_that_is_ready_already_costs_the_same_one_request(watched, node_name):
    kubeconfig, front, report = watched
    report("True", "")
    ready.until_ready(kubeconfig, node_name, Deadline(100))
    assert front.verbs == ["watch"]


def test_a_ready_node_does_not_count_while_its_kubelet_is_dead(watched, node_name, monkeypatch):
    kubeconfig, _, report = watched
    report("True", "")
    monkeypatch.setattr(health, "HEALTHZ", f"http://127.0.0.1:{free_ports(1)[0]}/healthz")
    with pytest.raises(WaitTimeout, match="Connection refused"):
        ready.until_ready(kubeconfig, node_name, Deadline(0.3))


def registered(kubeconfig, name, seconds):
    deadline = Deadline(seconds)
    return poll(NodeWatch(kubeconfig, name, deadline).probe, "the Node", deadline)["metadata"]["name"]


@pytest.mark.parametrize(
    ("faults", "verbs"), [([], ["watch"]), ([loopback.reply(502)], ["watch", "list", "watch"])], ids=["calm", "outage"]
)
def test_registration_is_watched_for_and_not_polled(apiserver, watched, node_name, faults, verbs):
    kubeconfig, front, _ = watched
    front.watch_faults += faults
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(registered, kubeconfig, f"{node_name}-late", 100)
        front.await_watch()
        apiserver.create_node(f"{node_name}-late")
        assert wait.result() == f"{node_name}-late"
    assert front.verbs == verbs


@pytest.mark.parametrize("seconds", [0, 1])
def test_a_node_that_never_registers_is_named(watched, seconds):
    with pytest.raises(WaitTimeout, match="Last seen: Node absent does not exist"):
        registered(watched[0], "absent", seconds)


def test_a_node_that_stays_not_ready_gives_its_reason(watched, node_name):
    with pytest.raises(WaitTimeout, match="Last seen: no CNI"):
        ready.until_ready(watched[0], node_name, Deadline(1))
