"""Reads the cluster in six paged lists, and keeps of each page only what a forecast needs."""

from __future__ import annotations

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from ..clients.client import ApiError, Client, Json, Query
from ..cluster import describe, metadata, room
from ..errors import KubeError
from ..rollout import evictions
from .budgets import Budget, Budgets, requirements
from .fate import LocalData

T = TypeVar("T")
# A node must meet one of these terms.
Affinity = list[Json]

PAGE = 500
_ATTEMPTS = 3
_BUILT_IN = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "Job", "Pod")


class Node(NamedTuple):
    name: str
    # Its labels and taints, as `metadata.excerpt` has them.
    excerpt: Json
    allocatable: dict[str, int]
    is_cordoned: bool
    mark: str | None


class Volume(NamedTuple):
    affinity: Affinity
    is_local: bool


@dataclass(eq=False)
class Workload:
    title: str
    # Known of a Deployment and a StatefulSet.
    replicas: int | None = None
    # Whether its pods name their node, and so never meet the scheduler.
    is_pinned: bool = False
    live: int = 0
    ready: int = 0

    @property
    def is_bare(self) -> bool:
        return self.title.startswith("Pod ")

    @property
    def has_operator(self) -> bool:
        return self.title.partition(" ")[0] not in _BUILT_IN


@dataclass(frozen=True, eq=False)
class Shape:
    """What a pod asks of a node. Pods that ask the same share one."""

    requests: dict[str, int]
    selectors: list[Affinity]
    volumes: list[Affinity]
    tolerations: list[Json]
    priority: int
    may_preempt: bool
    has_own_scheduler: bool


class Pod(NamedTuple):
    title: str
    node: str | None
    workload: Workload
    shape: Shape
    budgets: tuple[Budget, ...]
    # Whether its node's drain takes it.
    is_due: bool
    is_ready: bool
    is_pending: bool
    is_terminating: bool
    has_finished: bool
    # Whether it ends by itself, as a Job's does.
    is_finite: bool
    data: tuple[LocalData, ...]

    @property
    def is_live(self) -> bool:
        return not (self.is_terminating or self.has_finished)


@dataclass(frozen=True)
class Census:
    nodes: list[Node]
    pods: list[Pod]


def take(client: Client, drains: Mapping[str, evictions.Terms], timeout: float) -> Census:
    def listed(path: str, slim: Callable[[Json], T]) -> list[T]:
        return _listed(client, path, slim, timeout)

    workloads = listed("/apis/apps/v1/deployments", partial(_workload, "Deployment"))
    workloads += listed("/apis/apps/v1/statefulsets", partial(_workload, "StatefulSet"))
    reader = _PodReader(
        drains,
        Budgets(listed("/apis/policy/v1/poddisruptionbudgets", Budget)),
        {workload.title: workload for workload in workloads},
        dict(filter(None, listed("/api/v1/persistentvolumes", _volume))),
    )
    found = Census(listed("/api/v1/nodes", _node), listed("/api/v1/pods", reader.read))
    _count(found.pods)
    return found


def _listed(client: Client, path: str, slim: Callable[[Json], T], timeout: float) -> list[T]:
    def page(query: Query) -> Json | None:
        """None if etcd has dropped the revision of the earlier pages."""
        try:
            return client.get(path, {"limit": PAGE, **query}, timeout=30)
        except ApiError as error:
            if error.status != 410:
                raise
        return None

    for _ in range(_ATTEMPTS):
        items: list[T] = []
        following: Query = {}
        while found := describe.with_retries(partial(page, following), timeout):
            items += map(slim, found["items"])
            if not found["metadata"].get("continue"):
                return items
            following = {"continue": found["metadata"]["continue"]}
    raise KubeError(f"The list {path} expired {_ATTEMPTS} times before its last page, so the drains cannot be checked.")


def _amount(resource: str, quantity: float) -> int:
    """In the scheduler's units."""
    return math.ceil(round(quantity * (1000 if resource == "cpu" else 1), 3))


def _node(found: Json) -> Node:
    allocatable = found.get("status", {}).get("allocatable", {})
    return Node(
        found["metadata"]["name"],
        metadata.excerpt(found),
        {resource: _amount(resource, room.quantity(text)) for resource, text in allocatable.items()},
        bool(found["spec"].get("unschedulable")),
        describe.cordon_mark(found),
    )


def _workload(kind: str, found: Json) -> Workload:
    spec = found["spec"]
    return Workload(f"{kind} {describe.title(found)}", spec["replicas"], "nodeName" in spec["template"]["spec"])


def _volume(found: Json) -> tuple[str, Volume] | None:
    """By the name of its claim."""
    spec = found["spec"]
    if found.get("status", {}).get("phase") != "Bound" or "claimRef" not in spec:
        return None
    affinity = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", [])
    # The CSI drivers of local disks have keys of their own for a node, such as topology.topolvm.io/node.
    keys = [each["key"] for term in affinity for each in term.get("matchExpressions", [])]
    is_local = (
        "local" in spec or "hostPath" in spec or any(key.endswith(("node", "nodename", "hostname")) for key in keys)
    )
    return f"{spec['claimRef']['namespace']}/{spec['claimRef']['name']}", Volume(affinity, is_local)


class _PodReader:
    def __init__(
        self,
        drains: Mapping[str, evictions.Terms],
        budgets: Budgets,
        workloads: dict[str, Workload],
        volumes: Mapping[str, Volume],
    ) -> None:
        self._drains, self._budgets, self._workloads, self._volumes = drains, budgets, workloads, volumes
        self._shapes: dict[str, Shape] = {}

    def read(self, pod: Json) -> Pod:
        own, spec, status = pod["metadata"], pod["spec"], pod["status"]
        node, workload = spec.get("nodeName"), evictions.workload_of(pod)
        is_terminating = bool(own.get("deletionTimestamp"))
        is_due = node in self._drains and self._drains[node].evicts(pod) and not is_terminating
        bound = {
            volume["name"]: self._volumes[claim]
            for volume in spec.get("volumes", ())
            if (claim := f"{own['namespace']}/{volume.get('persistentVolumeClaim', {}).get('claimName')}")
            in self._volumes
        }
        return Pod(
            title=describe.title(pod),
            node=node and sys.intern(node),
            workload=self._workloads.setdefault(workload, Workload(workload)),
            shape=self._shape(spec, [volume.affinity for volume in bound.values() if volume.affinity], is_due),
            budgets=self._budgets.covering(own["namespace"], own.get("labels", {})),
            is_due=is_due,
            is_ready=describe.is_ready(pod),
            is_pending=status.get("phase") == "Pending",
            is_terminating=is_terminating,
            has_finished=describe.has_finished(pod),
            is_finite=spec.get("restartPolicy", "Always") != "Always",
            data=tuple(_data(pod, bound)) if is_due else (),
        )

    def _shape(self, spec: Json, volumes: list[Affinity], is_due: bool) -> Shape:
        """Of a pod that stays, only the room that it takes matters."""
        asked: Json = {name: spec[name] for name in ("resources", "overhead", "priority") if name in spec}
        for name in ("containers", "initContainers"):
            kept = ("resources", "restartPolicy")
            asked[name] = [{key: each[key] for key in kept if key in each} for each in spec.get(name, ())]
        if is_due:
            kept_too = ("nodeSelector", "tolerations", "preemptionPolicy", "schedulerName")
            asked |= {name: spec[name] for name in kept_too if name in spec}
            affinity = spec.get("affinity", {}).get("nodeAffinity", {})
            asked |= {"required": affinity.get("requiredDuringSchedulingIgnoredDuringExecution"), "volumes": volumes}
        key = json.dumps(asked)
        if key not in self._shapes:
            self._shapes[key] = _shape(asked)
        return self._shapes[key]


def _shape(spec: Json) -> Shape:
    holders = [spec, *spec["containers"], *spec["initContainers"]]
    resources = {name for each in holders for name in each.get("resources", {}).get("requests", ())}
    requests = {
        name: _amount(name, room.request({"spec": spec}, name)) for name in {*resources, *spec.get("overhead", ())}
    }
    selectors = [spec["required"]["nodeSelectorTerms"]] if spec.get("required") else []
    if spec.get("nodeSelector"):
        selectors.append([{"matchExpressions": requirements(spec["nodeSelector"])}])
    return Shape(
        requests={"pods": 1} | {name: amount for name, amount in requests.items() if amount},
        selectors=selectors,
        volumes=spec.get("volumes", []),
        tolerations=spec.get("tolerations", []),
        priority=spec.get("priority", 0),
        may_preempt=spec.get("preemptionPolicy") != "Never",
        has_own_scheduler=spec.get("schedulerName", "default-scheduler") != "default-scheduler",
    )


def _data(pod: Json, bound: Mapping[str, Volume]) -> Iterator[LocalData]:
    spec, title, scratch = pod["spec"], describe.title(pod), evictions.scratch_volumes(pod)
    mounts = [
        mount
        for each in (*spec["containers"], *spec.get("initContainers", ()))
        for mount in each.get("volumeMounts", ())
    ]
    written = {mount["name"] for mount in mounts if not mount.get("readOnly")}
    for volume in spec.get("volumes", ()):
        name = volume["name"]
        if name in scratch:
            yield LocalData(pod=title, volume=name, kind="emptyDir" if "emptyDir" in volume else "ephemeral")
        elif name in bound and bound[name].is_local:
            yield LocalData(pod=title, volume=name, kind="persistentVolume")
        elif (
            "hostPath" in volume and name in written and volume["hostPath"].get("type") not in ("Socket", "CharDevice")
        ):
            yield LocalData(pod=title, volume=name, kind="hostPath")


def _count(pods: list[Pod]) -> None:
    """Give each workload and each budget its numbers."""
    live: Counter[tuple[Budget, Workload]] = Counter()
    ending: Counter[tuple[Budget, Workload]] = Counter()
    for pod in pods:
        pod.workload.live += pod.is_live
        pod.workload.ready += pod.is_live and pod.is_ready
        for budget in () if pod.has_finished else pod.budgets:
            live[budget, pod.workload] += pod.is_live
            ending[budget, pod.workload] += pod.is_terminating
    for (budget, workload), count in live.items():
        if workload.is_bare:
            budget.pods += count
        elif workload.replicas is None:
            budget.pods += count + ending[budget, workload]
            budget.scale += count + ending[budget, workload]
        else:
            budget.pods += count + max(0, workload.replicas - workload.live)
            budget.scale += workload.replicas
