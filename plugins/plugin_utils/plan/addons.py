"""Reads the objects and the releases that the inventory wants in the cluster, and derives Cilium's values."""

from __future__ import annotations

import base64
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.addons.objects import identity, title
from ...module_utils.clients.client import Json
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.names import family_of
from ...module_utils.unknown import UNKNOWN
from .. import helm
from ..documents.patch import merge
from ..documents.values import lookup
from ..helm import Release
from ..settings import parsers, sources
from ..spec import NodeSpec
from . import endpoint

_CILIUM_REPO = "https://helm.cilium.io"


@dataclass(frozen=True)
class Addons:
    # None if kube_manifests is unset.
    objects: list[Json] | None = field(repr=False)
    releases: list[Release]
    # The Node in whose row the plan shows them.
    node: str
    kubernetes: str
    bundle: str | None
    timeout: int
    # Whether they are to bring the pod network.
    awaits_ready: bool


def plan(spec: NodeSpec, first_endpoint: str | None, nodes: int, findings: Findings) -> Addons:
    """`first_endpoint` is that of a new cluster to which no variable gives one."""
    settings, objects = spec.settings, []
    for number, entry in enumerate(settings.manifests or (), 1):
        with findings.about(f"kube_manifests: {entry if sources.is_path(entry) else f'entry {number}'}"):
            objects += _objects(entry)
    releases = []
    with findings.about("kube_cilium_version"):
        releases += _cilium(spec, first_endpoint if UNKNOWN in spec.endpoint else None, nodes)
    for given in settings.helm_releases:
        with findings.about(f"kube_helm_releases: {given['name']}"):
            releases.append(_release(given))
    names = {identity(each): f"kube_manifests: {title(each)}" for each in objects}
    given_names = [
        *(names[identity(each)] for each in objects),
        *(f"kube_helm_releases: {each.title}" for each in releases),
    ]
    for name in (name for name, count in Counter(given_names).items() if count > 1):
        findings.problem(f"{name} is given twice.")
    if releases:
        findings.check("", helm.require)
    brings_network = settings.cni != "bridge" and bool(objects or releases) and "address" not in settings.trial_skip
    return Addons(
        objects=None if settings.manifests is None else objects,
        releases=releases,
        node=spec.name,
        kubernetes=str(spec.version),
        bundle=settings.bundle_path,
        timeout=settings.addon_timeout,
        awaits_ready=brings_network,
    )


def _objects(entry: Any) -> list[Json]:
    """An entry that has none is refused: it would have the run delete what it once held."""
    entries = [entry]
    if sources.is_path(entry) and "://" in entry:
        raise KubeError("It is a URL. Download the file, so that no run applies what you have not seen.")
    if sources.is_path(entry) and os.path.isdir(directory := parsers.controller_path(entry)):
        names = sorted(name for name in os.listdir(directory) if name.lower().endswith((".yaml", ".yml", ".json")))
        entries = [f"{directory}/{name}" for name in names if not name.startswith(".")]
    found = [each for source in entries for document in sources.documents(source) for each in _unlisted(document)]
    if not found:
        raise KubeError("It holds no object.")
    return found


def _unlisted(document: Any) -> Iterator[Json]:
    if str(lookup(document, "kind")).endswith("List") and isinstance(lookup(document, "items"), list):
        yield from (each for item in document["items"] for each in _unlisted(item))
        return
    texts = [lookup(document, *path) for path in (("apiVersion",), ("kind",), ("metadata", "name"))]
    if not all(text and isinstance(text, str) for text in texts):
        raise KubeError(f"Each object needs apiVersion, kind and metadata.name as text, and one has {texts}.")
    # `kubectl get` prints these, and the API server refuses an apply that has them.
    served = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
    found = {**document, "metadata": {key: value for key, value in document["metadata"].items() if key not in served}}
    if (found["apiVersion"], found["kind"]) == ("v1", "Secret") and (plain := found.pop("stringData", None)):
        if not (isinstance(plain, dict) and all(isinstance(value, str) for value in plain.values())):
            raise KubeError(f"A value in the stringData of {title(found)} is not text. Put it in quotes.")
        # A key that leaves stringData would stay in the Secret.
        encoded = {key: base64.b64encode(value.encode()).decode() for key, value in plain.items()}
        found["data"] = merge(found.get("data"), encoded)
    yield found


def _values(given: dict[str, Any] | str) -> dict[str, Any]:
    found = sources.documents(given)
    if len(found) > 1 or not all(isinstance(each, dict) for each in found):
        raise KubeError("The values are not one mapping.")
    return dict(*found)


def _release(given: dict[str, Any]) -> Release:
    chart, repo, version = given["chart"], given.get("repo"), given.get("version")
    if not repo and (chart.startswith(("/", ".", "~")) or os.path.exists(chart)):
        chart = parsers.controller_path(chart)
        if not os.path.exists(chart):
            raise KubeError(f"The controller has no chart {chart}.")
    elif not version:
        raise KubeError(f"Give the version of {chart}, so that no run upgrades it unasked.")
    namespace, values = given.get("namespace", "default"), _values(given.get("values", {}))
    return Release(given["name"], namespace, chart, repo, version, values, given.get("wait", True))


def _cilium(spec: NodeSpec, first_endpoint: str | None, nodes: int) -> list[Release]:
    """Its chart knows nothing of kubeadm's subnets, and without kube-proxy no Service leads it to the API."""
    settings, api = spec.settings, first_endpoint or spec.endpoint
    if not settings.cilium_version:
        return []
    if settings.cni != "cilium":
        raise KubeError(f"It is set, and kube_cni is {settings.cni}. Set kube_cni: cilium.")
    subnets = {family_of(subnet): subnet for subnet in spec.pod_subnets}
    derived = {
        **{f"ipv{family}": {"enabled": family in subnets} for family in (4, 6)},
        "ipam": {
            "mode": settings.cilium_node.get("ipam_mode", "cluster-pool"),
            "operator": {f"clusterPoolIPv{family}PodCIDRList": [subnet] for family, subnet in subnets.items()},
        },
        "k8sServiceHost": endpoint.host_of(api),
        "k8sServicePort": int(api.rpartition(":")[2]),
        "kubeProxyReplacement": settings.proxy_mode == "none",
        # Two of them never share a node.
        **({"operator": {"replicas": 1}} if nodes < 2 else {}),
    }
    source = {"chart": settings.cilium_chart} if settings.cilium_chart else {"chart": "cilium", "repo": _CILIUM_REPO}
    values = merge(derived, _values(settings.cilium_values))
    return [
        _release(
            {
                "name": "cilium",
                "namespace": "kube-system",
                "version": settings.cilium_version,
                "values": values,
                **source,
            }
        )
    ]
