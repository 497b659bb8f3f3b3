"""podcidr_wait against a real API server."""

import json
import signal
import socket
from functools import partial
from urllib.parse import parse_qs

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.cni import podcidr
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from support import loopback, modules, pki
from support.apiserver import NODES, free_ports

V4, V6 = "10.244.1.0/24", "fd00:10:244:1::/64"

succeed = partial(modules.succeed, "podcidr_wait")
refuse = partial(modules.refuse, "podcidr_wait")
start = partial(modules.ModuleRun, "podcidr_wait", timeout=100, interval=0.05)


@pytest.fixture
def own(apiserver, node_name, tmp_path):
    """Options with which a node asks about itself."""
    return {
        "kubeconfig": apiserver.node_kubeconfig(tmp_path / "kubelet.conf", node_name),
        "node_name": node_name,
    }


@pytest.fixture
def front(apiserver, own):
    """Sends the requests of `own` through a front that notes them and injects faults."""
    front = loopback.FaultyFront(apiserver)
    with loopback.serving(front) as port:
        pki.write_kubeconfig(own["kubeconfig"], {"server": f"http://127.0.0.1:{port}"}, {})
        yield front


def stream(*events):
    return loopback.reply(200, "".join(json.dumps(event) + "\n" for event in events))


@pytest.mark.parametrize("cidrs", [[V4], [V6], [V4, V6], [V6, V4]], ids=",".join)
def test_returns_the_subnets_in_order(apiserver, node_name, own, cidrs):
    apiserver.create_node(node_name, cidrs)
    result = succeed(**own)
    assert (result["pod_cidrs"], result["pod_cidr"], result["changed"]) == (cidrs, cidrs[0], False)


def test_existing_subnet_needs_no_watch(apiserver, node_name, own, front):
    apiserver.create_node(node_name, [V4])
    succeed(**own)
    assert front.verbs == ["list"]


def test_one_watch_follows_the_node_from_before_it_exists(apiserver, node_name, own, front):
    with start(**own) as waiting:
        front.await_watch()
        apiserver.create_node(f"{node_name}-neighbour", ["10.244.9.0/24"])
        apiserver.create_node(node_name)
        apiserver.admin.delete(f"{NODES}/{node_name}")
        apiserver.create_node(node_name)
        apiserver.assign(node_name, [V4, V6])
        assert waiting.result()["pod_cidrs"] == [V4, V6]
    assert front.verbs == ["list", "watch"]


def test_survives_a_dropped_watch(apiserver, node_name, own, front):
    apiserver.create_node(node_name)
    with start(**own) as waiting:
        front.await_watch()
        front.drop_watch()
        front.await_watch()
        apiserver.assign(node_name, [V4])
        assert waiting.result()["pod_cidr"] == V4


GONE = {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"}
FAULTS = {
    "410 as the status": loopback.reply(410, json.dumps(GONE)),
    "410 as an event": stream({"type": "ERROR", "object": GONE}),
    "half an event": loopback.reply(200, '{"type": "MODIF'),
    "a gateway's error page": loopback.reply(502, "<html>Bad Gateway</html>"),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_lists_again_after_a_failed_watch(apiserver, node_name, own, front, fault):
    front.watch_faults.append(fault)
    with start(**own) as waiting:
        front.await_watch()
        apiserver.create_node(node_name, [V4])
        assert waiting.result()["pod_cidr"] == V4
    assert front.verbs == ["list", "watch", "list", "watch"]


def test_closed_watch_resumes_from_its_bookmark(apiserver, node_name, own, front):
    apiserver.create_node(node_name)
    version = str(int(apiserver.admin.get(NODES)["metadata"]["resourceVersion"]) - 1)
    front.watch_faults.append(stream({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}}))
    with start(**own) as waiting:
        front.await_watch()
        apiserver.assign(node_name, [V4])
        assert waiting.result()["pod_cidr"] == V4
    assert front.verbs[:3] == ["list", "watch", "watch"]
    assert parse_qs(front.requests[2])["resourceVersion"] == [version]


def test_survives_a_restart_of_the_api_server(apiserver, node_name, own, front):
    apiserver.create_node(node_name)
    with start(**own) as waiting:
        front.await_watch()
        apiserver.stop()
        apiserver.start()
        apiserver.assign(node_name, [V6])
        assert waiting.result()["pod_cidr"] == V6


def test_kubelet_credentials_can_watch(apiserver, node_name, own):
    apiserver.create_node(node_name)
    message = refuse(**own, timeout=1)
    assert message.startswith(f"Gave up after 1 s waiting for the pod CIDR of Node {node_name}. Last seen: Node")
    assert "exists but has no pod CIDR" in message
    assert "--allocate-node-cidrs" in message
    assert "used up" in message


def test_timeout_names_a_missing_node(node_name, own):
    assert f"Last seen: Node {node_name} does not exist. The kubelet has not" in refuse(**own, timeout=0)


def test_timeout_gives_the_latest_state(apiserver, node_name, own, front):
    front.watch_faults.append(loopback.reply(503))
    with start(**own, timeout=3) as waiting:
        front.await_watch()
        apiserver.create_node(node_name)
        message = waiting.result()["msg"]
    assert "Last seen: Node" in message
    assert "has no pod CIDR" in message


def test_timeout_names_denied_access(own):
    message = refuse(**{**own, "node_name": "another"}, timeout=0)
    assert "Access is denied" in message
    assert "403 Forbidden" in message


def test_timeout_names_expired_credentials(apiserver, own):
    apiserver.kubeconfig(own["kubeconfig"], "admin", ["system:masters"], days=-1)
    assert "credentials have expired" in refuse(**own, timeout=0)


def test_timeout_names_an_unreachable_server(own):
    server = f"https://127.0.0.1:{free_ports(1)[0]}"
    pki.write_kubeconfig(own["kubeconfig"], {"server": server}, {})
    assert f"Cannot reach the API server {server}: Connection refused" in refuse(**own, timeout=0.2)


def test_silent_server_does_not_outlast_the_deadline(own):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pki.write_kubeconfig(own["kubeconfig"], {"server": f"https://127.0.0.1:{silent.getsockname()[1]}"}, {})
        assert "no complete answer within 1 s" in refuse(**own, timeout=0.5)


def test_timeout_names_the_unwritten_kubeconfig(tmp_path):
    message = refuse(kubeconfig=tmp_path / "none", node_name="w1", timeout=0.1)
    assert f"The kubeconfig {tmp_path}/none does not exist" in message


def test_credential_program_is_refused_without_waiting(apiserver, own):
    pki.write_kubeconfig(own["kubeconfig"], apiserver.cluster, {"exec": {"command": "login"}})
    assert refuse(**own).startswith("Cannot use the kubeconfig")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_cancellation_is_not_a_timeout(own, front, stop):
    with start(**own, prefix=["env", "--default-signal"]) as waiting:
        front.await_watch()
        waiting.process.send_signal(stop)
        output = "".join(waiting.process.communicate(timeout=30))
    assert waiting.process.returncode != 0
    assert "Gave up" not in output


def test_proxy_variables_are_ignored(apiserver, node_name, own):
    apiserver.create_node(node_name, [V4])
    dead = f"http://127.0.0.1:{free_ports(1)[0]}"
    env = {"HTTPS_PROXY": dead, "https_proxy": dead, "ALL_PROXY": dead, "NO_PROXY": "", "no_proxy": ""}
    assert succeed(**own, env=env, timeout=0)["pod_cidr"] == V4


def test_bad_name_sends_no_request(own, front):
    assert "'Worker_1' is not a node name" in refuse(**{**own, "node_name": "Worker_1"})
    assert front.requests == []


def test_check_mode_looks_once(apiserver, node_name, own, front):
    def predicted(**options):
        result = succeed(**{**own, **options}, check=True)
        assert (result["changed"], result["warnings"], result["pod_cidr"]) == (
            False,
            [],
            result["pod_cidrs"][0],
        )
        return result["pod_cidrs"]

    assert predicted(kubeconfig=own["kubeconfig"].with_name("none")) == [UNKNOWN]
    assert predicted() == [UNKNOWN]
    apiserver.create_node(node_name)
    assert predicted() == [UNKNOWN]
    apiserver.assign(node_name, [V4])
    assert predicted() == [V4]
    assert front.verbs == ["list"] * 3


def test_check_mode_warns_of_denied_access(own):
    result = succeed(**{**own, "node_name": "another"}, check=True)
    assert result["pod_cidr"] == UNKNOWN
    assert "Access is denied" in result["warnings"][0]


def test_playbook_from_a_kubeadm_kubeconfig_to_a_conflist(apiserver, node_name, tmp_path):
    pair = apiserver.authority.issue(f"system:node:{node_name}", ["system:nodes"])
    current = pair.write(tmp_path / "kubelet-client-current.pem")
    user = {"client-certificate": str(current), "client-key": str(current)}
    kubeconfig, conflist = tmp_path / "kubelet.conf", tmp_path / "net.d/10-test.conflist"
    tasks = [
        {
            "baremetal.kube.podcidr_wait": {"kubeconfig": kubeconfig, "node_name": node_name},
            "register": "node",
        },
        {"baremetal.kube.cni_conflist": {"path": conflist, "pod_cidrs": "{{ node.pod_cidrs }}"}},
    ]
    plan = modules.playbook(tmp_path, tasks, "--check", "--diff")
    assert f'"subnet": "{UNKNOWN}"' in plan
    assert not conflist.parent.exists()

    kubeconfig.write_text(yaml.safe_dump(pki.kubeconfig(apiserver.cluster, user)))
    apiserver.create_node(node_name, [V4, V6])
    output = modules.playbook(tmp_path, tasks, "--diff", "-vvv")
    assert "changed=1" in output
    assert pair.key.splitlines()[1] not in output
    assert json.loads(conflist.read_text())["plugins"][0]["ipam"]["ranges"] == [
        [{"subnet": V4}],
        [{"subnet": V6}],
    ]


def test_waits_for_each_stage_of_a_late_kubeconfig(apiserver, node_name, tmp_path, monkeypatch):
    """The clock is replaced, so that each stage is seen by exactly one try."""
    apiserver.create_node(node_name, [V4])
    path = tmp_path / "kubelet.conf"
    user = {"client-certificate": "current.pem", "client-key": "current.pem"}
    stages = [
        path.touch,
        lambda: path.write_text("apiVersion: v1\nclusters:\n- cluster: {"),
        lambda: pki.write_kubeconfig(path, apiserver.cluster, user),
        lambda: apiserver.authority.issue("nobody").write(tmp_path / "current.pem"),
        lambda: apiserver.authority.issue(f"system:node:{node_name}", ["system:nodes"]).write(tmp_path / "current.pem"),
    ]
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        stages.pop(0)()

    monkeypatch.setattr(podcidr, "Deadline", partial(Deadline, sleep=pause))
    params = {"kubeconfig": str(path), "node_name": node_name, "timeout": 180, "interval": 2}
    assert podcidr.wait(params, Changes(check_mode=False))["pod_cidr"] == V4
    assert pauses == [2] * 5
