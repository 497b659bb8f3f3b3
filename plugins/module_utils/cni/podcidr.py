"""Waits for the control plane to give a Node its pod subnets."""

from __future__ import annotations

import contextlib
import math
import os
from typing import Any

from .. import names, text
from ..api.client import ApiError, Client, Json
from ..api.document import Unsupported
from ..api.kubeconfig import NotWritten
from ..errors import KubeError
from ..options import Problems
from ..poller import Deadline, NotYet, poll
from ..system import environment
from ..system.changes import Changes
from ..unknown import UNKNOWN

_NODES = "/api/v1/nodes"
# A watch whose connection died in silence is noticed only when it should have ended.
_WATCH_SECONDS = 60
_HINTS = {
    401: "Access is denied: the kubeconfig's credentials have expired, or belong to another cluster.",
    403: "Access is denied: the user must be allowed to list and watch this Node, "
    "and a kubelet's credentials can read only the Node of their own name.",
}


def assigned(node: Json | None) -> list[str]:
    spec = (node or {}).get("spec") or {}
    return list(spec.get("podCIDRs") or filter(None, [spec.get("podCIDR")]))


class NodeWatch:
    """Follows one Node across dropped watches, outages and changes of the kubeconfig."""

    def __init__(self, kubeconfig: str, name: str, deadline: Deadline) -> None:
        self._kubeconfig = kubeconfig
        self._name = name
        self._deadline = deadline
        self._query = {"fieldSelector": f"metadata.name={name}"}
        self._version = ""
        self._state = ""

    def look(self, client: Client) -> list[str]:
        """List the Node; return its subnets, if it has any."""
        listing = client.get(_NODES, self._query, self._deadline.allow(10))
        if listing.get("kind") != "NodeList":
            raise KubeError(f"{client.server} did not answer with a list of Nodes. Is it an API server?")
        self._version = listing["metadata"]["resourceVersion"]
        return self._see(next(iter(listing["items"] or []), None))

    def probe(self) -> list[str]:
        """Return the subnets, or raise NotYet once the watch has ended or failed."""
        try:
            client = Client.from_kubeconfig(self._kubeconfig)
            can_resume = self._version and self._deadline.remaining
            subnets = ([] if can_resume else self.look(client)) or self._follow(client)
        except Unsupported:
            raise
        except KubeError as error:
            # After 410 the version is too old, and after an outage it may be of a history that is gone.
            self._version = ""
            before = f" Before that: {self._state}" if self._state else ""
            raise NotYet(explain(error) + before) from None
        if not subnets:
            raise NotYet(self._state)
        return subnets

    def _follow(self, client: Client) -> list[str]:
        seconds = min(self._deadline.remaining, _WATCH_SECONDS)
        if not seconds:
            return []
        with contextlib.closing(client.watch(_NODES, self._version, self._query, seconds)) as events:
            for event in events:
                node = event["object"]
                self._version = node.get("metadata", {}).get("resourceVersion", "")
                if event.get("type") != "BOOKMARK":
                    subnets = self._see(None if event.get("type") == "DELETED" else node)
                    if subnets:
                        return subnets
        return []

    def _see(self, node: Json | None) -> list[str]:
        self._state = (
            f"Node {self._name} exists but has no pod CIDR. Either kube-controller-manager does not allocate "
            "them (it needs --allocate-node-cidrs, which kubeadm sets when given a podSubnet), "
            "or the cluster's pod range is used up (the Node then has a CIDRNotAvailable event)."
            if node
            else f"Node {self._name} does not exist. The kubelet has not registered yet, "
            "or has under another name; see `journalctl -u kubelet`."
        )
        return assigned(node)


def explain(error: KubeError) -> str:
    if isinstance(error, NotWritten):
        return f"{error} The kubelet writes its own once it has joined."
    if isinstance(error, ApiError) and error.status in _HINTS:
        return f"{_HINTS[error.status]} {error}"
    return str(error)


def _name_in(path: str) -> str:
    content = text.read(path)
    if content is None:
        raise KubeError(f"Cannot read {path}: it does not exist. Correct it, or give node_name.")
    name = environment.as_meant(content).get("NODE_NAME")
    if not name:
        raise KubeError(f"{path} does not set NODE_NAME. Add a line NODE_NAME=name, or give node_name.")
    return name


def _node_name(params: dict[str, Any], problems: Problems) -> str | None:
    if params["node_name"]:
        return problems.check("node_name", names.node_name, params["node_name"])
    if os.environ.get("NODE_NAME"):
        return problems.check("the environment variable NODE_NAME", names.node_name, os.environ["NODE_NAME"])
    if params["env_file"]:
        name = problems.check("env_file", _name_in, params["env_file"])
        return name and problems.check(f"NODE_NAME in {params['env_file']}", names.node_name, name)
    problems.add("node_name", "It is not given. Give it, set NODE_NAME in the environment, or give env_file.")
    return None


def _predict(path: str, name: str, changes: Changes) -> list[str]:
    """Look once. An earlier task may yet mend what is wrong, so that is only a warning."""
    try:
        return NodeWatch(path, name, Deadline(10)).look(Client.from_kubeconfig(path)) or [UNKNOWN]
    except NotWritten:
        pass
    except KubeError as error:
        changes.warn(f"The pod CIDR of Node {name} is not known. {explain(error)}")
    return [UNKNOWN]


def wait(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """The step of the podcidr_wait module."""
    path, timeout, interval = params["kubeconfig"], params["timeout"], params["interval"]
    problems = Problems("podcidr_wait")
    name = _node_name(params, problems) or ""
    if not 0 <= timeout < math.inf:
        problems.add("timeout", f"{timeout:g} is not possible. Give a number of seconds, or 0 to look once.")
    if not 0 < interval < math.inf:
        problems.add("interval", f"{interval:g} is not possible. Give a number of seconds above 0.")
    problems.stop_if_any()

    if changes.check_mode:
        subnets = _predict(path, name, changes)
    else:
        deadline = Deadline(timeout)
        watch = NodeWatch(path, name, deadline)
        subnets = poll(watch.probe, f"the pod CIDR of Node {name}", deadline, interval)
    return {"node_name": name, "pod_cidrs": subnets, "pod_cidr": subnets[0]}
