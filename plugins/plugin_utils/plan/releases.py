"""Decides the versions of containerd, runc and the CNI plugins, and judges a node's versions by the catalogue."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from datetime import date

from ...module_utils import versions
from ...module_utils.errors import KubeError
from ...module_utils.model.observed import Enrolment
from ...module_utils.versions import Version, dotted, parse_version
from .. import catalogue
from ..bundle.reader import Reader
from ..settings.read import PARSERS
from ..settings.variables import PREFIX, Settings
from ..spec import NodeSpec

PROGRAMS = ("containerd", "runc", "cni_plugins")
# Its `kubeadm upgrade` fails on an empty KUBELET_KUBEADM_ARGS (https://github.com/kubernetes/kubeadm/issues/3279).
_NO_UPGRADE = Version(1, 35, 0)
_ANYWAY = "kube_preflight_skip: versions lets it pass."


def present(enrolment: Enrolment) -> dict[str, Version]:
    """What a run has installed, or else what a node that something else set up runs."""
    running: Mapping[str, object] = enrolment.get("running", {})
    texts = {name: enrolment["installed"].get(name) or running.get(name) for name in PROGRAMS}
    return {name: parse_version(text) for name, text in texts.items() if text}


def completed(settings: Settings, kubernetes: Version, on_host: Mapping[str, Version]) -> Settings:
    """For each version that is unset: the host's own, else the bundle's, else the catalogue's."""
    unset = [name for name in PROGRAMS if f"{name}_version" not in settings.given]
    chosen = catalogue.defaults(kubernetes)
    if settings.bundle_path and set(unset) - on_host.keys():
        chosen |= _in_bundle(settings.bundle_path, kubernetes, chosen)
    for name, version in on_host.items():
        # One that is too old to be managed cannot be kept.
        with contextlib.suppress(KubeError):
            chosen[name] = PARSERS[f"{PREFIX}{name}_version"](str(version))
    return settings.with_defaults({f"{name}_version": chosen[name] for name in unset})


def _in_bundle(path: str, kubernetes: Version, defaults: Mapping[str, Version]) -> dict[str, Version]:
    """A bundle stays usable when a later release has other defaults."""
    try:
        held = [
            (item.name, parse_version(item.version))
            for item in Reader(path).manifest().programs
            if item.name in PROGRAMS
        ]
    except KubeError:
        return {}
    usable = sorted((name, version) for name, version in held if name != "containerd" or _pairs(kubernetes, version))
    return {name: version for name, version in usable if (name, defaults[name]) not in held}


def _pairs(kubernetes: Version, containerd: Version) -> bool:
    """A later series than any that is listed speaks the same CRI."""
    listed = [version.series for version in catalogue.listed_containerd(kubernetes)]
    return containerd.series in listed or containerd.series > max(listed)


def _listed(kubernetes: Version) -> str:
    return ", ".join(f"{version}+" for version in catalogue.listed_containerd(kubernetes))


def unnamed() -> str:
    """Word the refusal of a host whose version nothing tells."""
    newest = catalogue.supported(date.today())
    offer = f" Upstream supports the series of {', '.join(newest)}." if newest else ""
    return (
        f"kube_version is not set, and no cluster tells it. Name a release.{offer} The collection was run with "
        f"{' and '.join(catalogue.WERE_RUN)}, and is written for {dotted(min(versions.KUBERNETES))} and later."
    )


def problems(spec: NodeSpec, installed: Version | None, on_host: Mapping[str, Version]) -> Iterator[str]:
    """`installed` is a live node's Kubernetes. What it already runs is never refused."""
    wanted, before = spec.settings.containerd_version, on_host.get("containerd") if installed else None
    if installed and installed != spec.version == _NO_UPGRADE:
        yield f"kube_version: the kubeadm of {_NO_UPGRADE} cannot upgrade these nodes. Give a later patch release."
    if "versions" in spec.settings.preflight_skip:
        return
    is_same = installed and before and (installed.series, before.series) == (spec.version.series, wanted.series)
    if not (is_same or _pairs(spec.version, wanted)):
        yield (
            f"kube_containerd_version: upstream does not support containerd {wanted} with Kubernetes {spec.version}. "
            f"Give one of {_listed(spec.version)}. {_ANYWAY}"
        )
    if (
        before
        and wanted.series > before.series
        and (steps := catalogue.next_containerd(before))
        and wanted.series not in steps
    ):
        yield (
            f"kube_containerd_version: upstream supports no upgrade from containerd {before} to {wanted}. Go to "
            f"{' or '.join(map(dotted, steps))} first. {_ANYWAY}"
        )


def notices(spec: NodeSpec, today: date) -> list[str]:
    runtime = spec.settings.containerd_version
    found = [
        catalogue.end_of_life("Kubernetes", spec.version, today),
        catalogue.end_of_life("containerd", runtime, today),
    ]
    is_early = any(
        first.series == runtime.series and runtime < first for first in catalogue.listed_containerd(spec.version)
    )
    if is_early or not _pairs(spec.version, runtime):
        found.append(
            f"For Kubernetes {dotted(spec.version.series)}, upstream lists containerd {_listed(spec.version)}."
        )
    return list(filter(None, found))
