"""Resolves a cluster definition into a node's kubeadm documents, with no host to probe."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from ..module_utils import names, versions
from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings
from ..module_utils.names import family_of
from ..module_utils.system.network import host_port
from .plan import endpoint as endpoints
from .plan import subnets
from .render import kubeadm_documents
from .render.kubeadm import CLUSTER, Credentials, Document, of_kind
from .settings.read import read
from .settings.variables import Settings
from .spec import NodeSpec


class Definition:
    """kube_ variables for all nodes, with `control_planes` and `workers`, which hold each node's own."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            raise KubeError("A cluster definition is a mapping of kube_ variables, control_planes and workers.")
        self._shared = given
        self._control_planes, self._workers = _nodes(given, "control_planes"), _nodes(given, "workers")
        self._names = list({**self._control_planes, **self._workers})

    def settings(self, node: str, findings: Findings) -> Settings:
        if node not in self._names:
            raise KubeError(f"{node!r} is not a node of the definition, which has {', '.join(self._names) or 'none'}.")
        layers: list[Any] = [self._control_planes.get(node) or {}, self._workers.get(node) or {}, self._shared]
        variables = ChainMap(*layers)
        return read([name for name in variables if isinstance(name, str)], variables.__getitem__, findings)

    def documents(self, node: str, settings: Settings, findings: Findings) -> list[Document]:
        """Return the node's patched documents, or none if the settings have problems."""
        for problem in () if findings.problems else _missing(settings):
            findings.problem(problem)
        if findings.problems or not (settings.version and settings.join_token):
            return []
        if warning := versions.newer_than_table(versions.KUBERNETES, settings.version):
            findings.warn(f"kube_version: {warning}")
        pods, services = subnets.decide(settings, {}, findings)
        spec = NodeSpec(
            settings=settings,
            name=settings.node_name or names.node_name(node),
            control_plane=node in self._control_planes,
            worker=node in self._workers,
            version=settings.version,
            ips=[_address(node, settings, subnet) for subnet in services],
            pod_subnets=pods,
            service_subnets=services,
            endpoint=endpoints.wanted(settings) or self._only_control_plane(services[0], findings),
        )
        credentials = Credentials(settings.join_token, None, tuple(settings.join_ca_hash))
        documents = kubeadm_documents.patched(spec, credentials, findings)
        sizes = subnets.size_problems(spec, of_kind(documents, CLUSTER), len(self._names))
        for problem in (*subnets.overlaps(spec), *sizes):
            findings.problem(problem)
        return documents

    def _only_control_plane(self, subnet: str, findings: Findings) -> str:
        if len(self._control_planes) != 1:
            raise KubeError("Give kube_api_endpoint or kube_api_vip, unless there is exactly one control plane.")
        (node,) = self._control_planes
        settings = self.settings(node, findings)
        return endpoints.wanted(settings) or host_port(_address(node, settings, subnet), settings.api_port)


def _nodes(definition: Mapping[str, Any], group: str) -> dict[str, Any]:
    nodes = definition.get(group) or {}
    if not isinstance(nodes, Mapping) or not all(isinstance(nodes[name] or {}, Mapping) for name in nodes):
        raise KubeError(f"{group} is a mapping from each node's name to its variables.")
    return {str(name): nodes[name] for name in nodes}


def _missing(settings: Settings) -> list[str]:
    trusts = settings.join_ca_hash or settings.join_unsafe_skip_ca_verification
    needs = (
        (settings.version, 'kube_version is missing. Give one such as "1.34.3".'),
        (settings.node_ips, "kube_node_ips is missing. Give the node's address, or one for each family."),
        (settings.join_token, "kube_join_token is missing. Make one with `kubeadm token generate`."),
        (trusts, "kube_join_ca_hash is missing. Give it, or set kube_join_unsafe_skip_ca_verification."),
    )
    return [problem for value, problem in needs if not value]


def _address(node: str, settings: Settings, subnet: str) -> str:
    for address in settings.node_ips:
        if family_of(address) == family_of(subnet):
            return address
    raise KubeError(f"kube_node_ips: The cluster uses IPv{family_of(subnet)}, and {node} has no such address.")
