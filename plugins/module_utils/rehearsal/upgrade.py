"""Rehearses an upgrade on one host. Of all that it fetches, only images that the upgrade needs there may stay."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import IO

from .. import paths
from ..backup import rehearsal, store
from ..binaries import install
from ..binaries.chunks import ChunkedFile, receive
from ..binaries.install import Artifact
from ..clients import cri, kubeconfig
from ..clients.client import Client
from ..cluster import describe
from ..errors import KubeError, some_of
from ..findings import Findings
from ..kubeadm import containers, etcd
from ..resources import images
from ..resources.images import ImagesConfig
from ..system.changes import Changes
from ..versions import parse_version
from . import control_plane, kubelet, programs, removed_apis

# Beside the state's directory, whose time of change tells a turn that another run has been here.
_SCRATCH = f"{paths.STATE_DIR}-rehearsal"


@dataclass(frozen=True)
class Rehearsal:
    version: str
    # By `uname -m`, as the host may be outside the run.
    programs: dict[str, list[Artifact]]
    kubelets: list[kubelet.Setup]
    # None once a control plane has been upgraded.
    control_plane: control_plane.Settings | None
    # Whether this host is among those that are upgraded.
    keeps_images: bool
    proxy: dict[str, str] = field(repr=False)
    # With a bundle, its images for a control plane, and what the controller has copied of it.
    images: ImagesConfig | None
    copied: dict[str, ChunkedFile] | None
    download_timeout: int
    timeout: int


@dataclass(frozen=True)
class Outcome:
    machine: str
    problems: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    objects: int | None = None
    # The files of the bundle without which nothing was tried.
    lacking: list[str] = field(default_factory=list)


def rehearse(asked: Rehearsal, changes: Changes) -> Outcome:
    machine, findings, objects = os.uname().machine, Findings(), None
    # A pull would change the host.
    settings = None if changes.check_mode else asked.control_plane
    artifacts = [each for each in asked.programs[machine] if settings or each.name == "kubelet"]
    if asked.copied is not None:
        lacking = [each.name for each in artifacts if not programs.is_installed(each)]
        lacking += images.absent(asked.images) if settings and asked.images else []
        if set(lacking) - asked.copied.keys():
            return Outcome(machine, lacking=lacking)

    def fetch(artifact: Artifact, target: IO[bytes]) -> None:
        if asked.copied is None:
            install.download(artifact, target, asked.download_timeout, asked.proxy)
        else:
            receive(asked.copied[artifact.name], target)

    if asked.control_plane:
        admin, target = kubeconfig.load(paths.ADMIN_KUBECONFIG), parse_version(asked.version)
        changes.warnings += describe.with_retries(lambda: list(removed_apis.warnings(admin, target)), asked.timeout)
    with programs.at_hand(artifacts, fetch) as files:
        _ask_kubelets(asked, files["kubelet"], findings)
        if settings:
            objects = _control_plane(asked, settings, programs.path_of(files["kubeadm"]), findings)
    if settings and not etcd.is_stacked():
        changes.warn("etcd is external, so the rehearsal has tried the new API server's flags, and read no object.")
    return Outcome(machine, list(map(changes.redact, findings.problems)), findings.warnings, objects)


def _ask_kubelets(asked: Rehearsal, program: int, findings: Findings) -> None:
    stored = None
    if any(setup.gets_stored_config for setup in asked.kubelets):
        own = paths.ADMIN_KUBECONFIG if os.path.exists(paths.ADMIN_KUBECONFIG) else paths.KUBELET_KUBECONFIG
        stored = describe.with_retries(lambda: kubelet.stored_config(Client.from_kubeconfig(own)), asked.timeout)
    with ThreadPoolExecutor(4) as pool:
        said = pool.map(lambda setup: kubelet.objection(program, setup, stored, asked.timeout), asked.kubelets)
        hosts: dict[str, list[str]] = {}
        for setup, objection in zip(asked.kubelets, said):
            if objection:
                hosts.setdefault(objection, []).extend(setup.hosts)
    for objection, names in hosts.items():
        findings.problem(f"The kubelet {asked.version} does not start with the settings of {some_of(names)}", objection)


def _control_plane(asked: Rehearsal, settings: control_plane.Settings, kubeadm: str, findings: Findings) -> int | None:
    with (
        store.alone(),
        rehearsal.emptied(_SCRATCH, *control_plane.container_names()),
        findings.about("The control plane cannot be rehearsed"),
    ):
        cast = control_plane.cast(settings, asked.version, kubeadm, _SCRATCH, asked.timeout)
        with _borrowed(asked, cast.images, findings):
            return control_plane.perform(cast, asked.version, _SCRATCH, asked.timeout, findings)
    return None


@contextlib.contextmanager
def _borrowed(asked: Rehearsal, names: list[str], findings: Findings) -> Iterator[None]:
    """Get these images. The new ones go again, unless the upgrade now needs them here."""
    bundled, before, is_passed = asked.images, cri.images(), False
    try:
        if bundled:
            images.import_unpinned(bundled, _SCRATCH)
        containers.pull(names, asked.download_timeout)
        yield
        is_passed = not findings.problems
    finally:
        if not (is_passed and asked.keeps_images):
            with contextlib.suppress(KubeError):
                containers.remove_images([*names, *(bundled.images if bundled else ())], before)
