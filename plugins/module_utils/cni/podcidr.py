"""Waits for the control plane to give a Node its pod subnets."""

from __future__ import annotations

import math
import os
from typing import Any

from .. import names, text
from ..clients.client import Client, Json
from ..clients.kubeconfig import NotWritten
from ..cluster.node_watch import NodeWatch, explain
from ..errors import KubeError
from ..findings import Findings
from ..poller import Deadline, poll
from ..system import environment
from ..system.changes import Changes
from ..unknown import UNKNOWN

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "default": "/etc/kubernetes/kubelet.conf"},
    "node_name": {"type": "str"},
    "env_file": {"type": "path"},
    "timeout": {"type": "float", "default": 180},
    "interval": {"type": "float", "default": 2},
}


def assigned(node: Json | None) -> list[str]:
    spec = (node or {}).get("spec") or {}
    return list(spec.get("podCIDRs") or filter(None, [spec.get("podCIDR")]))


def _watch(kubeconfig: str, name: str, deadline: Deadline) -> NodeWatch:
    unassigned = (
        f"Node {name} exists but has no pod CIDR. Either kube-controller-manager does not allocate "
        "them (it needs --allocate-node-cidrs, which kubeadm sets when given a podSubnet), "
        "or the cluster's pod range is used up (the Node then has a CIDRNotAvailable event)."
    )
    # A list is never served from a cache that is behind, where an earlier Node of this name could linger.
    return NodeWatch(kubeconfig, name, deadline, lambda node: None if assigned(node) else unassigned, list_first=True)


def _name_in(path: str) -> str:
    content = text.read(path, text.decode)
    if content is None:
        raise KubeError(f"Cannot read {path}: it does not exist. Correct it, or give node_name.")
    name = environment.as_meant(content).get("NODE_NAME")
    if not name:
        raise KubeError(f"{path} does not set NODE_NAME. Add a line NODE_NAME=name, or give node_name.")
    return name


def _node_name(params: dict[str, Any], findings: Findings) -> str | None:
    if params["node_name"]:
        return findings.check("node_name", names.node_name, params["node_name"])
    if os.environ.get("NODE_NAME"):
        return findings.check("the environment variable NODE_NAME", names.node_name, os.environ["NODE_NAME"])
    if params["env_file"]:
        name = findings.check("env_file", _name_in, params["env_file"])
        return name and findings.check(f"NODE_NAME in {params['env_file']}", names.node_name, name)
    findings.problem("node_name", "It is not given. Give it, set NODE_NAME in the environment, or give env_file.")
    return None


def _predict(path: str, name: str, changes: Changes) -> list[str]:
    """Look once. An earlier task may yet mend what is wrong, so that is only a warning."""
    try:
        return assigned(_watch(path, name, Deadline(10)).look(Client.from_kubeconfig(path))) or [UNKNOWN]
    except NotWritten:
        pass
    except KubeError as error:
        changes.warn(f"The pod CIDR of Node {name} is not known. {explain(error)}")
    return [UNKNOWN]


def wait(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """The step of the podcidr_wait module."""
    path, timeout, interval = params["kubeconfig"], params["timeout"], params["interval"]
    findings = Findings()
    name = _node_name(params, findings) or ""
    if not 0 <= timeout < math.inf:
        findings.problem("timeout", f"{timeout:g} is not possible. Give a number of seconds, or 0 to look once.")
    if not 0 < interval < math.inf:
        findings.problem("interval", f"{interval:g} is not possible. Give a number of seconds above 0.")
    findings.stop_if_any("podcidr_wait")

    if changes.check_mode:
        subnets = _predict(path, name, changes)
    else:
        deadline = Deadline(timeout)
        watch = _watch(path, name, deadline)
        subnets = assigned(poll(watch.probe, f"the pod CIDR of Node {name}", deadline, interval))
    return {"node_name": name, "pod_cidrs": subnets, "pod_cidr": subnets[0]}
