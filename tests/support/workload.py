"""A Service that drains must not interrupt, and clients that tell whether it and the API answered."""

import concurrent.futures
import contextlib
import time

from labkit import traffic
from labkit.shell import LabError
from labkit.traffic import eventually, get, kubectl

# A client of the virtual IP loses its connection when that moves, and tries again for these seconds.
_RETRIES_FOR = 10
_PROXIES = ("--namespace=kube-system", "--selector=k8s-app=kube-proxy")
_CLIENT = """
import socket, sys, time
while True:
    began = time.strftime("%T")
    try:
        with socket.create_connection((sys.argv[1], int(sys.argv[2])), 2) as connection:
            answer = connection.recv(99).decode().strip()
    except OSError as error:
        answer = repr(error)
    print(began, answer, flush=True)
    time.sleep(0.1)
"""


@contextlib.contextmanager
def web(replicas, least, pause=2, **more):
    """Run a Service with a disruption budget, whose pods go on serving for `pause` seconds. Yield its address."""
    spec = traffic.pod("web", None, terminationGracePeriodSeconds=pause + 1, **more)["spec"]
    spec["containers"][0] |= {
        "readinessProbe": {"tcpSocket": {"port": traffic.PORT}, "periodSeconds": 1},
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", str(pause)]}}},
    }
    labels = {"pod": "web"}
    selector, template = {"matchLabels": labels}, {"metadata": {"labels": labels}, "spec": spec}
    specs = {
        ("apps/v1", "Deployment"): {"replicas": replicas, "selector": selector, "template": template},
        ("policy/v1", "PodDisruptionBudget"): {"minAvailable": least, "selector": selector},
        ("v1", "Service"): {"selector": labels, "ports": [{"port": traffic.PORT}]},
    }
    named = {"metadata": {"name": "web"}}
    traffic.apply(*({"apiVersion": api, "kind": kind, **named, "spec": each} for (api, kind), each in specs.items()))
    kubectl("rollout", "status", "deployment/web", "--timeout=60s", "--request-timeout=70s")
    yield get("service", "web")["spec"]["clusterIP"]
    kubectl("delete", "deployment,poddisruptionbudget,service", "web", "--cascade=foreground")


@contextlib.contextmanager
def polling(site, host, address):
    """Ask the Service ten times a second, with no retry. Yield a list that gets each (time, answer) at the end."""
    # kube-proxy needs a moment to learn of a new Service.
    eventually(lambda: site.sh(host, f"busybox nc -w 1 {address} {traffic.PORT} | grep ^web-"))
    unit = ("systemd-run", "--unit=client", "--property=StandardOutput=file:/run/client")
    site.lab.exec(host, *unit, "python3", "-c", _CLIENT, address, traffic.PORT)
    answers = []
    yield answers
    lines = site.sh(host, "systemctl --quiet is-active client; systemctl stop client; cat /run/client").splitlines()
    answers += [line.partition(" ")[::2] for line in lines]


def replace_proxies():
    """Spare the next drains their wait, which lasts 135 s from an API server's start unless kube-proxy is newer."""

    def readiness():
        pods = get("pods", *_PROXIES)["items"]
        return {pod["metadata"]["uid"]: pod["status"].get("containerStatuses", [{}])[0].get("ready") for pod in pods}

    def are_replaced():
        assert [ready for uid, ready in readiness().items() if uid not in old] == [True] * nodes

    old, nodes = readiness(), len(get("nodes")["items"])
    kubectl("delete", "pods", *_PROXIES, "--wait=false")
    # A kubelet may take as long as kube-proxy to watch again.
    eventually(are_replaced, 150)


def container_of(pod):
    """Return the id of a pod's container, and how often it was started again."""
    (status,) = get("pod", pod)["status"]["containerStatuses"]
    return status["containerID"], status["restartCount"]


def await_heartbeat(node, seconds=40):
    """Wait for the node's kubelet to renew its lease, which shows that it reaches the API now."""
    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 1))

    def renewed():
        lease = get("lease", "--namespace=kube-node-lease", node, "--request-timeout=2s")
        assert lease["spec"]["renewTime"] > since

    eventually(renewed, seconds)


def ask_the_api():
    return kubectl("--request-timeout=1s", "get", "--raw=/api/v1/namespaces/default")


def watch_the_api(run):
    """Ask the API once a second until the future `run` is done. Return the errors that outlasted a client's retries."""
    failures, gaps = [], []
    while not concurrent.futures.wait([run], 1).done:
        began = time.monotonic()
        try:
            eventually(ask_the_api, _RETRIES_FOR)
        except LabError as error:
            failures.append(error)
        gaps.append(time.monotonic() - began)
    print(f"The API had {len(gaps)} requests, and the slowest took {max(gaps):.1f} s with its retries.")
    return failures
