"""Which pods a drain evicts, and what would be lost with them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..clients.client import Json
from ..cluster import describe

_MIRROR = "kubernetes.io/config.mirror"
_SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"


@dataclass(frozen=True)
class Terms:
    """With `taints`, the drain is only for the pods that these would otherwise remove, past any disruption budget."""

    name: str
    force: bool = False
    delete_emptydir: bool = False
    is_running: bool = True
    taints: Sequence[Json] = ()
    # Whether the machine is gone, and its Node is about to be deleted. No budget then holds a pod that is not ready.
    is_dead: bool = False
    # Whether a reset follows, which stops what still runs. The drain then goes on if the node stops being Ready.
    is_removed: bool = False

    def evicts(self, pod: Json) -> bool:
        metadata = pod["metadata"]
        if _MIRROR in metadata.get("annotations", {}):
            return False
        if any(owner["kind"] == "DaemonSet" for owner in metadata.get("ownerReferences", [])):
            return False
        return not self.taints or not all(_tolerates(pod, taint) for taint in self.taints)

    def losses(self, pods: Sequence[Json]) -> Iterator[str]:
        live = [pod for pod in pods if not describe.has_finished(pod)]
        bare = [describe.title(pod) for pod in live if not controller_of(pod)]
        return self.refusals(bare, {describe.title(pod): scratch_volumes(pod) for pod in live})

    def refusals(self, bare: Sequence[str], scratch: Mapping[str, Sequence[str]]) -> Iterator[str]:
        """`bare` has the pods without a controller, and `scratch` each pod's `scratch_volumes`."""
        if bare and not self.force:
            yield (
                f"Nothing would recreate these pods of {self.name} after a drain: {', '.join(bare)}. "
                "Move them, or set kube_drain_force: true."
            )
        data = [f"{pod} ({', '.join(names)})" for pod, names in scratch.items() if names]
        if data and not self.delete_emptydir:
            yield (
                f"A drain of {self.name} would delete the data in these pods' emptyDir or ephemeral volumes: "
                f'{", ".join(data)}. Annotate them with {_SAFE}: "true", or set kube_drain_delete_emptydir: true.'
            )


def controller_of(pod: Json) -> Json | None:
    owners: list[Json] = pod["metadata"].get("ownerReferences", [])
    return max(owners, key=lambda owner: bool(owner.get("controller")), default=None)


def workload_of(pod: Json) -> str:
    """Such as "Deployment shop/web". A pod without a controller is a workload of its own."""
    metadata = pod["metadata"]
    owner = controller_of(pod) or {"kind": "Pod", "name": metadata["name"]}
    kind, name = owner["kind"], owner["name"]
    revision = f"-{metadata.get('labels', {}).get('pod-template-hash')}"
    if kind == "ReplicaSet" and name.endswith(revision):
        kind, name = "Deployment", name.removesuffix(revision)
    return f"{kind} {metadata['namespace']}/{name}"


def _tolerates(pod: Json, taint: Json) -> bool:
    return any(
        toleration.get("effect", "") in ("", taint["effect"])
        and toleration.get("key", "") in ("", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        and toleration.get("tolerationSeconds") is None
        for toleration in pod["spec"].get("tolerations", [])
    )


def scratch_volumes(pod: Json) -> list[str]:
    """The volumes on a disk that go with their pod, but for those that its owner calls safe to lose."""
    annotations = pod["metadata"].get("annotations", {})
    if annotations.get(_SAFE) == "true" or pod["metadata"].get("deletionTimestamp"):
        return []
    safe = {name.strip() for name in annotations.get(f"{_SAFE}-local-volumes", "").split(",")}
    return [
        volume["name"]
        for volume in pod["spec"].get("volumes", [])
        if volume["name"] not in safe
        and ("ephemeral" in volume or ("emptyDir" in volume and not volume["emptyDir"].get("medium")))
    ]
