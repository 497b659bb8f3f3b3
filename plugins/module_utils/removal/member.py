"""Takes a node out of the cluster's own records: etcd's members, and the Node."""

from __future__ import annotations

from typing import Any

from ..api.client import Client
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import etcd, quorum
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes


def leave_etcd(params: dict[str, Any], changes: Changes) -> None:
    """Runs on a control plane that stays."""
    name = params["node_name"]
    members = etcd.members() if etcd.is_stacked() else []
    for member in (member for member in members if member.get("name") == name):
        if quorum.breaks_quorum(members, name):
            down = ", ".join(quorum.unhealthy(members))
            raise KubeError(f"etcd would be left without a quorum if {name} went, because {down} is not healthy.")

        def remove(identifier: str = member["ID"]) -> None:
            try:
                etcd.call(etcd.local_url(), "/v3/cluster/member/remove", {"ID": identifier})
            except KubeError as error:
                # etcd refuses for a few seconds after any member has connected.
                raise NotYet(str(error)) from None

        if not params["check_only"]:
            changes.do(f"remove {name} from etcd", lambda: poll(remove, "etcd", Deadline(params["timeout"]), 1))


def delete_node(params: dict[str, Any], changes: Changes) -> None:
    client, name = Client.from_kubeconfig(params["kubeconfig"]), params["node_name"]
    if describe.patiently(lambda: describe.node(client, name), params["timeout"]):
        changes.do(f"delete the Node {name}", lambda: client.delete(f"/api/v1/nodes/{name}"))
