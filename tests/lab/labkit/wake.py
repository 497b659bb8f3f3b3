"""Bringing a cluster back to work after all its hosts booted, without its built-in pauses.

At first its API still says what was true when it was saved. So only a status from this boot counts.
"""

import json
import time
from datetime import datetime

from labkit.shell import LabError, wait_for

_TIMEOUT = 180
_LEADERS = ("kube-controller-manager", "kube-scheduler")
_ADMIN_CONF = "/etc/kubernetes/admin.conf"


class Waking:
    """Make one before the hosts boot."""

    def __init__(self, lab):
        self._lab = lab
        self._since = int(time.time())
        self._restarted = set()
        self._admin = None

    def until_the_api_answers(self):
        """Call this once the control planes have booted. If none is of a cluster, there is nothing to wait for."""
        running = filter(self._lab.boot_id, self._lab.names())
        self._admin = next((host for host in running if self._list(host, _ADMIN_CONF)), None)
        if self._admin is None:
            return
        _until("the API server", lambda: self._kubectl("get", "--raw=/readyz") != "ok")
        _until("the old leaders' leases to go", self._vacate_leases)

    def until_it_works(self):
        """Wait for the leaders, the Nodes and the pods, and for each node to reach the cluster's DNS."""
        hosts = {self._lab.boot_id(host): host for host in self._lab.names()}
        if self._admin:
            _until("the cluster", lambda: self._obstacles(hosts))

    def _vacate_leases(self):
        """Their holders are dead, and the new processes would wait 15 s to be sure of that."""
        for lease in self._get("leases")["Lease"]:
            if lease["metadata"]["name"] in _LEADERS and not self._is_new(lease["spec"].get("renewTime")):
                self._kubectl("delete", "lease", "--namespace=kube-system", "--wait=false", lease["metadata"]["name"])

    def _obstacles(self, hosts):
        found = self._get("leases,nodes,pods,services")
        led = [lease["metadata"]["name"] for lease in found["Lease"] if self._is_new(lease["spec"].get("renewTime"))]
        obstacles = [f"{name} has no leader" for name in _LEADERS if name not in led]
        connected = {}
        for node in found["Node"]:
            name, host = node["metadata"]["name"], hosts.get(node["status"].get("nodeInfo", {}).get("bootID"))
            if host and _readiness(node).get("status") == "True":
                connected[name] = host
            elif not host or self._list(host, "/etc/cni/net.d"):  # With no pod network, a Node is never Ready.
                obstacles.append(f"the Node {name} is not Ready")
        pods = [pod for pod in found["Pod"] if pod["spec"].get("nodeName") in connected and _should_run(pod)]
        for pod in pods:
            if not (self._has_started(pod) and _readiness(pod).get("status") == "True"):
                obstacles.append(f"the pod {pod['metadata']['name']} is not ready")
                self._hurry(pod, connected[pod["spec"]["nodeName"]])
        if not obstacles and any(pod["metadata"].get("labels", {}).get("k8s-app") == "kube-dns" for pod in pods):
            (address,) = [s["spec"]["clusterIP"] for s in found["Service"] if s["metadata"]["name"] == "kube-dns"]
            for host in connected.values():
                self._lab.exec(host, "busybox", "nc", "-w", "1", address, "53", "-e", "true")
        return obstacles

    def _hurry(self, pod, host):
        metadata = pod["metadata"]
        reasons = [state.get("waiting", {}).get("reason") for state in _states(pod)]
        if self._has_started(pod):
            # Any change to a pod has the kubelet probe it at once, and not up to 10 s later.
            mark = f"lab/woken={time.time_ns()}"
            self._kubectl(
                "annotate", "--overwrite", f"--namespace={metadata['namespace']}", "pod", metadata["name"], mark
            )
        elif "CrashLoopBackOff" in reasons and host not in self._restarted:
            # A kubelet that is up before its API may get pods before Services. It then fails them, and pauses 10 s.
            self._restarted.add(host)
            self._lab.exec(host, "systemctl", "restart", "kubelet")

    def _list(self, host, path):
        return self._lab.exec(host, "ls", path, check=False).stdout

    def _has_started(self, pod):
        starts = [state.get("running", {}).get("startedAt") for state in _states(pod)]
        return bool(starts) and all(map(self._is_new, starts))

    def _is_new(self, stamp):
        return stamp is not None and datetime.fromisoformat(stamp).timestamp() >= self._since

    def _get(self, kinds):
        items = json.loads(self._kubectl("get", kinds, "--all-namespaces", "--output=json"))["items"]
        return {kind: [item for item in items if item["kind"] == kind] for kind in ("Lease", "Node", "Pod", "Service")}

    def _kubectl(self, *arguments):
        options = (f"--kubeconfig={_ADMIN_CONF}", "--cache-dir=/run/lab/kubectl", "--request-timeout=5s")
        return self._lab.exec(self._admin, "kubectl", *options, *arguments).stdout


def _until(what, obstacle):
    last = None

    def is_clear():
        nonlocal last
        try:
            last = obstacle()
        except LabError as error:
            last = error
        return not last

    try:
        wait_for(what, is_clear, _TIMEOUT, interval=0.25)
    except LabError as error:
        raise LabError(f"{error} In the way: {last}") from None


def _should_run(pod):
    # The kubelet first probes a control plane's own pods 10 s after they start. The API and the leases say more.
    is_static = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    return not is_static and pod["status"]["phase"] not in ("Succeeded", "Failed")


def _states(pod):
    return [container["state"] for container in pod["status"].get("containerStatuses", [])]


def _readiness(thing):
    return next((each for each in thing["status"].get("conditions", []) if each["type"] == "Ready"), {})
