"""Real pods in the lab's cluster, and traffic between them. Runs as the controller."""

import json
import time

from labkit.shell import LabError, call

IMAGE = "registry.k8s.io/lab/busybox:1"
PORT, HOST_PORT = 8000, 18000


def kubectl(*arguments, **options):
    return call("kubectl", "--request-timeout=20s", *arguments, **options)


def get(*arguments):
    return json.loads(kubectl("get", *arguments, "--output=json").stdout)


def apply(*objects):
    kubectl("apply", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def eventually(attempt, seconds=90):
    """Return what `attempt` returns once it stops failing."""
    end = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except (AssertionError, LabError):
            if time.monotonic() > end:
                raise
        time.sleep(0.3)


def pod(name, node, image=IMAGE, host_port=None, **spec):
    """A pod that answers each connection with its name."""
    container = {
        "name": "main",
        "image": image,
        "command": ["nc", "-ll", "-p", str(PORT), "-e", "hostname"],
        "ports": [{"containerPort": PORT, **({"hostPort": host_port} if host_port else {})}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"pod": name}},
        "spec": {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0, **spec},
    }


def addresses(name):
    """Return a pod's addresses once it runs."""

    def running():
        status = get("pod", name)["status"]
        assert any(container["ready"] for container in status.get("containerStatuses", [])), status
        return [address["ip"] for address in status["podIPs"]]

    return eventually(running)


def ask(source, address, port=PORT, request=""):
    """Return what a pod reads from a TCP port."""
    command = ["nc", "-w", "2", address, str(port)]
    script = ["sh", "-c", '{ printf "$0"; sleep 0.2; } | "$@"', request, *command]
    return kubectl("exec", source, "--", *script).stdout.strip()


def expect(source, address, answer, port=PORT):
    def answered():
        assert ask(source, address, port) == answer

    eventually(answered)


def mesh():
    """Start a pod on each node and have it reach the next node's. Return the (source, target, address) tried."""
    nodes = [node["metadata"]["name"] for node in get("nodes")["items"]]
    pods = [f"echo-{node}" for node in nodes]
    eventually(lambda: apply(*(pod(name, node, host_port=HOST_PORT) for name, node in zip(pods, nodes, strict=True))))
    tried = []
    for source, target in zip(pods, pods[1:] + pods[:1], strict=True):
        addresses(source)
        for address in addresses(target):
            expect(source, address, target)
            tried.append((source, target, address))
    return tried


def assert_runs_a_pod(node, peer):
    """A new pod starts on the node, reaches the pod `peer` in each family, and resolves a Service's name."""
    name = f"fresh-{time.monotonic_ns()}"
    apply(pod(name, node))
    try:
        addresses(name)
        for address in addresses(peer):
            expect(name, address, peer)
        eventually(lambda: kubectl("exec", name, "--", "nslookup", "-type=a", "kubernetes.default.svc.cluster.local"))
    finally:
        kubectl("delete", "pod", name, "--wait=false")
