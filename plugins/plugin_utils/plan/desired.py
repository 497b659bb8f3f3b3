"""Renders the configuration of each resource that needs the controller's libraries, or its plan of the host.

It may hold secrets, and goes nowhere but to the node.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.backup.store import Policy
from ...module_utils.binaries.chunks import ChunkedFile
from ...module_utils.containerd.record import Record
from ...module_utils.findings import Findings
from ...module_utils.kubeadm.enrolment import ISSUED
from ...module_utils.kubelet import envfile
from ...module_utils.model.observed import Place
from ...module_utils.resources.balancer import BalancerConfig
from ...module_utils.resources.binaries import BinariesConfig
from ...module_utils.resources.containerd import ContainerdConfig
from ...module_utils.resources.control_plane import ControlPlaneConfig
from ...module_utils.resources.endpoint import EndpointConfig, EndpointNameConfig
from ...module_utils.resources.host import HostConfig
from ...module_utils.resources.images import ImagesConfig
from ...module_utils.resources.kubelet import KubeletConfig
from ...module_utils.resources.resource import Resource
from ...module_utils.resources.steps import Configs
from ...module_utils.resources.upgrade import UpgradeConfig
from ...module_utils.system.changes import File
from ...module_utils.system.network import host_port
from ...module_utils.system.state import digest
from ..bundle.check import Verified
from ..documents import toml_text
from ..documents.values import lookup
from ..render import containerd as containerd_files
from ..render import host, kubelet
from ..render.artifacts import artifacts
from ..render.containerd_layout import Layout
from ..render.kubeadm import INIT, Credentials, Document
from ..render.kubeadm_documents import KubeadmDocuments, new_token
from ..spec import NodeSpec
from . import containerd, control_plane, endpoint, kubelet_places, membership, tags, trial, upgrading
from .resolve import Resolved
from .summary import NodePlan


@dataclass(frozen=True)
class Desired:
    node: Resolved
    documents: KubeadmDocuments
    plan: NodePlan
    flow: str | None
    bundles: Verified | None
    # Empty on a node that is not on the bridge network, or has none yet.
    pod_cidrs: list[str]
    check_mode: bool = False
    components: frozenset[str] = tags.COMPONENTS
    # Whether this is for the inspection that comes before any change.
    is_inspection: bool = False
    is_in_turn: bool = False
    # Whether every node has left the former endpoint by now.
    has_moved: bool = False
    routes_only: bool = False
    looks_for_downloads: bool = True
    # Whether a kubelet that gets issued certificates in this run has them by now.
    has_certificates: bool = False
    # What the controller has copied of the bundle.
    copied: dict[str, ChunkedFile] = field(default_factory=dict)

    @property
    def spec(self) -> NodeSpec:
        return self.node.spec

    @property
    def keeps_own_files(self) -> bool:
        """In the playbooks, an adopted node keeps its own binaries and units until a setting changes."""
        return bool(self.flow) and self.plan.as_adopted

    @property
    def awaits_certificates(self) -> bool:
        return self.plan.step == ISSUED and not (self.has_certificates or self.is_inspection)

    def configs(self, resources: Iterable[Resource[Any]]) -> Configs:
        """Those of the resources that the node has."""
        chosen = (each for each in resources if tags.covers(self.components, each.name, each.role))
        return {resource.name: config for resource in chosen if (config := resource.desired(self)) is not None}

    def host(self) -> HostConfig:
        spec, settings = self.spec, self.spec.settings
        return HostConfig(
            programs=host.programs(spec),
            packages=settings.host_packages,
            os_family=settings.os_family,
            lock_timeout=settings.package_lock_timeout,
            proxy=host.proxy_environment(spec),
            kernel_modules=host.kernel_modules(settings),
            sysctls=host.sysctls(spec),
            disable_swap=settings.swap == "disable",
            firewall=host.firewall(spec) if settings.firewall == "open" else None,
        )

    def binaries(self) -> BinariesConfig:
        spec, installed = self.spec, self.node.installed_version
        is_minor = installed and installed.series != spec.version.series
        wanted = artifacts(spec.settings, spec.version, spec.architecture)
        return BinariesConfig(
            artifacts=[each for each in wanted if tags.of_artifact(each.name) in self.components],
            proxy=host.proxy_environment(spec),
            timeout=spec.settings.download_timeout,
            copied=self.copied if self.plan.bundle else None,
            drain=f"the kubelet goes from {installed} to {spec.version}" if is_minor else None,
            looks_for_downloads=self.looks_for_downloads,
        )

    def containerd(self) -> ContainerdConfig:
        settings, present, findings = self.spec.settings, self.node.containerd_files, Findings()
        planned = containerd.plan(self.node, self.documents, present, findings)
        findings.stop_if_any(self.node.inventory_name)
        merged, config = planned.merged, planned.merged.built.document
        registry_files, own_registries, replaced = planned.history.registry_files(settings.registries)
        if merged.replaced:
            replaced[paths.CONTAINERD_CONFIG] = merged.replaced
        questions = containerd.questions(settings)
        shared = (paths.CONTAINERD_CONFIG, *questions["hosts_files"], *planned.history.hosts_files)
        main = containerd_files.config_file(config, present.get(paths.CONTAINERD_CONFIG))
        return ContainerdConfig(
            files=[main, *containerd_files.unit_files(host.proxy_environment(self.spec), settings.containerd_root_dir)],
            registry_files=registry_files,
            meaning=containerd_files.meaning(config),
            seen={path: digest(present.get(path)) for path in shared},
            questions=questions,
            record=Record(toml_text.dump(merged.base), toml_text.dump(config), own_registries),
            replaced_edits=replaced,
            version=config["version"],
            asked=[list(path) for path in merged.built.asked],
            asked_empty=[list(path) for path in merged.built.asked if not lookup(config, *path)],
            imports=config["imports"],
            chooses_runc=Layout(config["version"]).runc_binary in merged.built.asked,
            systemd_cgroup=planned.recipe.systemd_cgroup,
            timeout=settings.service_timeout,
            drain=containerd.drain_reason(self.node, self.documents),
        )

    def images(self) -> ImagesConfig | None:
        needs, settings = self.plan.bundle, self.spec.settings
        if not (needs and self.bundles):
            return None
        return ImagesConfig(
            images={image.name: image.id for image in self.bundles.images(needs)},
            copied=self.copied,
            architecture=needs.architecture,
            snapshotter=needs.snapshotter,
            local=versions.containerd(settings.containerd_version).imports_through_transfer,
            timeout=settings.service_timeout,
            import_timeout=settings.download_timeout,
        )

    def kubelet_files(self) -> list[File]:
        return kubelet.files(self.documents)

    def kubelet_flags(self) -> list[str]:
        return envfile.shown_flags(self.plan.envfile)

    def kubelet(self) -> KubeletConfig:
        node, documents, reason = self.node, self.documents, None
        if self.plan.step == ISSUED:
            reason = "it has new certificates"
        elif node.lost_its_node:
            # A kubelet registers only when it starts.
            reason = "its Node was deleted"
        elif edited := node.enrolment.get("edited_since_start"):
            reason = f"{', '.join(edited)} changed after it started"
        return KubeletConfig(
            files=self.kubelet_files(),
            registration_files=kubelet.registration_files(documents),
            flags=self.kubelet_flags(),
            is_enrolled=node.is_member or bool(reason),
            restart_reason=reason,
            root_directory=kubelet_places.root_directory(node, documents),
            manager_policies=kubelet.manager_policies(kubelet.config(documents)),
            can_drain=self.flow is not None,
            has_gate=self.is_in_turn,
            room=trial.room(node, documents) if self._counts_pods() else None,
            timeout=self.spec.settings.service_timeout,
        )

    def _counts_pods(self) -> bool:
        """Pods cannot be counted while the API is down. So that it can be repaired, a worker asks in its turn."""
        is_put_off = self.node.cluster.is_down and not self.node.is_broken
        if not self.flow:
            return True
        return not is_put_off if self.is_inspection else is_put_off and not self.check_mode

    def upgrade(self) -> UpgradeConfig | None:
        node, plan = self.node, self.plan
        if self.flow in (None, "audit") or not (plan.upgrade or plan.renew_certificates):
            return None
        return UpgradeConfig(
            version=plan.version,
            is_due=plan.upgrade,
            record=membership.record(node, self.documents),
            certificates=upgrading.certificates_to_renew(node, self.flow),
            patches=self.documents.patches,
            ignore_preflight_errors=self.spec.settings.kubeadm_ignore_preflight_errors,
            pause_image=upgrading.present_pause_image(node, self.documents.sandbox_image),
            # With other settings changed too, the resource that applies them stores the file.
            files=[self._applied_configuration()] if plan.control_plane and not plan.reconfigure else [],
            timeout=self.spec.settings.control_plane_timeout,
        )

    def control_plane(self) -> ControlPlaneConfig:
        documents = self.documents
        return ControlPlaneConfig(
            parts=documents.parts,
            planned=self.plan.reconfigure,
            version=self.plan.version,
            patches=documents.patches,
            inputs=membership.inputs_of(self.node, documents),
            is_encrypted=self.plan.keys is not None,
            documents=self.for_phases(),
            to_validate=documents.for_validation(),
            stored=self._applied_configuration(),
            timeout=self.spec.settings.control_plane_timeout,
        )

    def for_phases(self) -> list[Document]:
        """kubeadm wants a token in them, and no phase that runs creates it."""
        return self.documents.for_kubeadm(Credentials(new_token(), None), INIT)

    def backup_policy(self) -> Policy:
        return control_plane.backup_policy(self.spec.settings)

    @property
    def former_vip(self) -> str:
        return "" if self.has_moved else control_plane.former_vip(self.node)

    def endpoint_name(self) -> EndpointNameConfig | None:
        spec, former = self.spec, self.node.former_endpoint
        if not (former and spec.control_plane and self.plan.is_member):
            return None
        place = Place(name=spec.name, address=spec.ips[0], port=spec.settings.api_port)
        timeout = spec.settings.control_plane_timeout
        return EndpointNameConfig(spec.endpoint_host, endpoint.host_of(former), place, self.for_phases(), timeout)

    def endpoint(self) -> EndpointConfig | None:
        """Issued certificates come with a kubeconfig of their own."""
        node, spec = self.node, self.spec
        wanted = node.cluster.moving_to or endpoint.in_use(node.known, spec.settings)
        is_due = (node.cluster.moving_to or node.enrolment.get("was_moved")) and node.is_member and not spec.issued
        # A host's own copy of the configuration may be behind the cluster's.
        if not (wanted and is_due and self.flow and node.known.version):
            return None
        own = self.plan.own_endpoint if spec.control_plane else None
        return EndpointConfig(wanted, node.former_endpoint, own, spec.settings.service_timeout)

    def balancer(self) -> BalancerConfig | None:
        cluster, settings = self.node.cluster, self.spec.settings
        if self.spec.endpoint != endpoint.BALANCER:
            return None
        through = cluster.api_address or cluster.first_endpoint
        port = int(through.rpartition(":")[2]) if through else settings.api_port
        nodes = cluster.live.get("nodes", {}).values() if through else ()
        known = [host_port(ip, port) for node in nodes if node["control_plane"] for ip in node["ips"][:1]]
        first = [found for found in (endpoint.given(settings), cluster.live.get("server")) if found]
        first = [found.removeprefix("https://") for found in first if endpoint.BALANCER not in found]
        return BalancerConfig(
            known or list(filter(None, [cluster.first_endpoint])), first[:1], settings.service_timeout
        )

    def _applied_configuration(self) -> File:
        return self.documents.stored(() if self.spec.first else tuple(self.node.enrolment["ca_hashes"]))
