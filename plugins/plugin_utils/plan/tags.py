"""Narrows a run to the components that --tags and --skip-tags leave.

Ansible would skip tasks, and with them the plan, the canary or the undo. So all tasks run, and the plan has less to do.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from ...module_utils.errors import some_of

if TYPE_CHECKING:
    from .summary import NodePlan

COMPONENTS = frozenset({"host", "containerd", "kubelet", "cni", "control_plane", "addons"})
_OF_ROLE = {
    "binaries": {"containerd", "kubelet", "cni"},
    "kubeadm": {"control_plane"},
    "cilium_node": {"cni"},
}
# It renews a control plane's certificates.
_OF_RESOURCE = {"kubeadm upgrade": {"control_plane"}}
_OF_ARTIFACT = {"containerd": "containerd", "runc": "containerd", "crictl": "containerd", "cni_plugins": "cni"}


def chosen(only: Collection[str], skipped: Collection[str], of_task: Collection[str]) -> frozenset[str]:
    """An operator may have put a tag of their own on the import of a whole playbook."""
    is_whole = not COMPONENTS.intersection(only) or set(only) & ({"all", "tagged", *of_task} - COMPONENTS)
    return (COMPONENTS if is_whole else COMPONENTS.intersection(only)).difference(skipped)


def covers(components: frozenset[str], resource: str, role: str) -> bool:
    return bool(components & (_OF_RESOURCE.get(resource) or _OF_ROLE.get(role) or {role}))


def of_artifact(name: str) -> str:
    return _OF_ARTIFACT.get(name, "kubelet")


def problems(flow: str | None, nodes: Mapping[str, NodePlan], is_move: bool) -> Iterator[str]:
    """Of a run that leaves a component out."""
    remedy = "Run without --tags and --skip-tags."
    if flow not in ("bootstrap", "join"):
        yield f"The playbook {flow} cannot be narrowed to some components. {remedy}"
    elif is_move:
        yield f"A move of the API's endpoint concerns every component. {remedy}"
    elif needy := [host for host, node in nodes.items() if node.step or node.has_expired or not node.is_managed]:
        yield f"{some_of(needy)} must be enrolled or repaired, which takes every component. {remedy} Or use --limit."
