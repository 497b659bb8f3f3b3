"""The audit's findings about one node. Each has a kind that programs can match."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from ...module_utils import paths
from ...module_utils.versions import reported_version

HEADER = ("NODE", "STATE", "VERSION", "CERTIFICATES END", "FINDINGS")
_SOON = timedelta(days=30)

Finding = tuple[str, str]


def _of_step(name: str, step: Mapping[str, Any]) -> Iterator[Finding]:
    if step["msg"]:
        yield "error", step["msg"]
    elif name == "binaries":
        yield from (("binary", f"not as wanted; a run would {action}") for action in step["actions"])
    elif name == "conflist":
        yield from (
            ("conflist", f"{path} disagrees with the Node's pod CIDR or the inventory") for path in step["paths"]
        )
    elif name == "network":
        yield from (("routes", f"stale; a run would {action}") for action in step["actions"])
        yield from (("file", f"{path} is outdated") for path in step["paths"])
    else:
        yield from (("file", f"{path} differs from the inventory") for path in step["paths"])
        # A restart that only follows from a file above is not a finding of its own.
        own = [action for action in step["actions"] if not action.endswith("its files changed")]
        yield from (("process" if step["restarts"] else "host", f"a run would {action}") for action in own)


def findings(
    node: Mapping[str, Any], enrolment: Mapping[str, Any], drift: Mapping[str, Any], server_version: str | None
) -> Iterator[Finding]:
    for name, step in drift["steps"].items():
        yield from _of_step(name, step)
    yield from (("error", text) for text in drift["errors"] if not drift["steps"])
    yield from (("routes", text) for text in enrolment.get("route_gaps", ()) if node["cni"]["needs_peers"])
    if enrolment.get("api_is_down"):
        yield "process", "its API server is not healthy"
    if (enrolment["record"] or {}).get("untried"):
        yield "node", "no run has seen a pod work on this node"
    for path in enrolment.get("edited_since_start", ()) if node["as_adopted"] else ():
        yield "process", f"{path} changed after the kubelet started"
    yield from node.get("control_plane_findings", ())
    if node["reconfigure"]:
        yield "file", f"the control plane's settings differ from {paths.KUBEADM_CONFIG}"
    if guard := enrolment.get("guard"):
        state = f"undid a change at {guard['restored']}" if guard["restored"] else "has a change under way"
        yield "undo", f"the node {state}"

    live = enrolment.get("node")
    if not live:
        yield "node", enrolment.get("error") or "the cluster has no Node for this host"
    elif not live["ready"]:
        yield "node", "the Node is not Ready"
    kubelet = live and live["version"]
    if kubelet and server_version and reported_version(kubelet).series != reported_version(server_version).series:
        yield "skew", f"the kubelet is {kubelet}, and the API server {server_version}"
    for path, end in enrolment.get("certificates", {}).items():
        if end < str(date.today() + _SOON):
            yield "certificate", f"{path} {'expired' if end < str(date.today()) else 'expires'} on {end}"
