"""Lets nodes read each other's Node, from which each makes its routes."""

from __future__ import annotations

from ..clients.client import Client, Json, ignoring
from ..clients.kubeconfig import Credential
from ..clients.patient import PatientClient
from ..system.changes import Changes

NAME = "baremetal-kube:routes"
_RBAC = "rbac.authorization.k8s.io"
# Whoever has a join token can become a node, and a join by token must see beforehand whether nodes may read.
GROUPS = ("system:nodes", "system:bootstrappers:kubeadm:default-node-token")
_OBJECTS: dict[str, Json] = {
    "clusterroles": {"rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}]},
    "clusterrolebindings": {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME},
        "subjects": [{"apiGroup": _RBAC, "kind": "Group", "name": group} for group in GROUPS],
    },
}
BY_HAND = (
    f"`kubectl create clusterrole {NAME} --verb=list,watch --resource=nodes` and `kubectl create clusterrolebinding "
    f"{NAME} --clusterrole={NAME} {' '.join(f'--group={group}' for group in GROUPS)}`"
)


def may_list(client: Client) -> bool:
    with ignoring(403):
        client.get("/api/v1/nodes", {"limit": 1}, timeout=5)
        return True
    return False


def lacking(client: Client) -> list[str]:
    """An object that exists is left alone, as its owner may have narrowed it."""
    return [kind for kind in _OBJECTS if not client.find(f"/apis/{_RBAC}/v1/{kind}/{NAME}", timeout=5)]


GRANT = f"create the ClusterRole {NAME} and its binding"


def grant(kubeconfig: Credential, changes: Changes) -> None:
    client = PatientClient.from_kubeconfig(kubeconfig)
    if lacking(client):
        changes.do(GRANT, lambda: create(client))


def create(client: Client) -> None:
    for kind, body in _OBJECTS.items():
        # Another run, such as a slice of the same job, may have been first.
        with ignoring(409):
            client.create(f"/apis/{_RBAC}/v1/{kind}", {"metadata": {"name": NAME}, **body})
