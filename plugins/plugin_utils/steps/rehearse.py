"""Rehearses an upgrade before any node changes."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping

from ansible.utils.display import Display

from ...module_utils.errors import KubeError, some_of
from ...module_utils.findings import Refused
from ...module_utils.kubeadm.manifests import COMPONENTS
from ...module_utils.rehearsal import control_plane
from ...module_utils.rehearsal.upgrade import Outcome, Rehearsal, rehearse
from .. import slots
from ..action import Action
from ..bundle import delivery
from ..plan import kubelet_setups
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan
from ..render import host
from ..render.artifacts import artifacts
from ..render.kubeadm import PROXY, of_kind
from ..settings.structures import ARCHITECTURES

_AWAITED = "the rehearsal of the upgrade (kube_download_timeout, kube_control_plane_timeout)"
_SKIP = "To upgrade without this check, add rehearsal to kube_preflight_skip."


def upgrade(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """The task is delegated to the control plane that speaks for the cluster.

    Its own host is the run's first, and so a control plane if the run has one. They all have the same settings.
    """
    if action.flow != "upgrade" or "rehearsal" in action.settings.preflight_skip:
        return
    version, due = action.plan.version, {name: node for name, node in nodes.items() if node.upgrade}
    if others := [name for name, node in due.items() if node.version != version]:
        action.changes.warn(f"Only {version} is rehearsed, and kube_version is another for {some_of(others)}.")
    if not (due := {name: node for name, node in due.items() if node.version == version}):
        return
    asked = _request(action, due)
    try:
        outcome = _outcome(action, asked)
    except KubeError as error:
        if not action.check_mode:
            raise KubeError(f"The upgrade cannot be rehearsed, and nothing was changed. {error}\n{_SKIP}") from None
        action.changes.warn(f"Check mode cannot ask the new kubelet. The real run stops if it cannot either. {error}")
        return
    if outcome.problems:
        refusal = Refused(f"The rehearsal of the upgrade to {version}", outcome.problems)
        raise KubeError("\n".join([str(refusal), *outcome.advice, _SKIP]))
    Display().display(_summary(asked, outcome, action.check_mode))


def _request(action: Action, due: Mapping[str, NodePlan]) -> Rehearsal:
    spec, settings = action.node.spec, action.settings
    # kubeadm stores the version once the first control plane runs it.
    is_first = action.node.known.configuration.get("kubernetesVersion") != f"v{spec.version}"
    has_control_plane = is_first and action.plan.control_plane and action.plan.upgrade and action.cluster.api_host
    return Rehearsal(
        version=str(spec.version),
        programs={
            machine: [each for each in artifacts(settings, spec.version, name) if each.name in ("kubelet", "kubeadm")]
            for machine, name in ARCHITECTURES.items()
        },
        kubelets=kubelet_setups.distinct((name, node, slots.OBSERVED.get(name)) for name, node in due.items()),
        control_plane=_control_plane(action) if has_control_plane else None,
        keeps_images=action.cluster.api_host in due,
        proxy=host.proxy_environment(spec),
        images=action.desired.images() if has_control_plane else None,
        copied={} if action.plan.bundle else None,
        download_timeout=settings.download_timeout,
        timeout=settings.control_plane_timeout,
    )


def _control_plane(action: Action) -> control_plane.Settings:
    documents, changed = action.documents, action.plan.reconfigure
    proxy = of_kind(documents.all, PROXY)
    return control_plane.Settings(
        patches=documents.patches,
        documents=action.desired.for_phases(),
        changed=[part for part in COMPONENTS if part in changed and part != "etcd"],
        proxy_image=f"{documents.sandbox_image.rpartition('/')[0]}/kube-proxy:v{action.plan.version}",
        stored_proxy=action.cluster.live.get("proxy_configuration") if proxy else None,
        new_proxy=json.dumps(proxy) if proxy and "kube-proxy" in changed else None,
    )


def _outcome(action: Action, asked: Rehearsal) -> Outcome:
    outcome = action.call(rehearse, asked, _AWAITED)
    if not (outcome.lacking and action.plan.bundle):
        return outcome
    architecture = ARCHITECTURES[outcome.machine]
    needs, bundles = dataclasses.replace(action.plan.bundle, architecture=architecture), slots.BUNDLES.get()
    entries = [entry for entry in (*bundles.binaries(needs), *bundles.images(needs)) if entry.name in outcome.lacking]
    copied, images = delivery.send(needs.path, entries, action.send), asked.images
    if images:
        wanted = {image.name: image.id for image in bundles.images(needs)}
        images = dataclasses.replace(images, images=wanted, copied=copied, architecture=architecture)
    outcome = action.call(rehearse, dataclasses.replace(asked, copied=copied, images=images), _AWAITED)
    if outcome.lacking:
        raise KubeError(f"The bundle lacks {some_of(outcome.lacking)} for {architecture}.")
    return outcome


def _summary(asked: Rehearsal, outcome: Outcome, check_mode: bool) -> str:
    kubelet = f"The kubelet {asked.version} takes the settings of every node that gets it."
    if not asked.control_plane:
        return kubelet
    if check_mode:
        return (
            f"{kubelet} Check mode pulls no image, so only the real run tries the new etcd, API server, controller "
            "manager, scheduler and kube-proxy, and reads the stored objects. It does so before any node changes."
        )
    read = "" if outcome.objects is None else f", and its API server read {outcome.objects} objects"
    return f"{kubelet} The new control plane passed its rehearsal{read}."
