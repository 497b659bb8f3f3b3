"""The manifests of the control plane's static pods: those on this host, and those that kubeadm would write."""

from __future__ import annotations

import functools
import glob
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence

from .. import paths
from ..system.changes import Changes
from ..system.files import read_text, write_text
from ..system.state import digest
from ..versions import Version
from . import command
from .patch_files import Patches

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def path(part: str) -> str:
    return f"{paths.MANIFEST_DIR}/{part}.yaml"


def live() -> dict[str, str]:
    return {part: text for part in COMPONENTS if (text := read_text(path(part))) is not None}


def digests() -> dict[str, str]:
    return {part: digest(text) for part, text in live().items()}


def flag(manifest: str, name: str) -> str | None:
    """Return the value of a component's flag. Of several, the last counts."""
    values = re.findall(rf"""(?m)^ *- ["']?--{re.escape(name)}=(.*?)["']?$""", manifest)
    return str(values[-1]) if values else None


def version_of(manifest: str) -> Version | None:
    """Return the Kubernetes version in the tag of its image, if that has one."""
    tag = re.search(r"(?m)^ *image: \S+:v(\d+)\.(\d+)\.(\d+)", manifest)
    return Version(*map(int, tag.groups())) if tag else None


def render(
    documents: Sequence[command.Document | str],
    parts: Iterable[str],
    patches: dict[str, str] | None = None,
    kubeadm: str | None = None,
) -> dict[str, str]:
    """Have kubeadm write these components' manifests where no kubelet reads them.

    `patches` stand in for the directory that the first document names, which may not have them yet.
    """
    wanted = set(parts)
    phases = {("etcd", "local") if part == "etcd" else ("control-plane", "all") for part in wanted}
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix=".kubeadm-") as directory:
        if patches and not isinstance(documents[0], str):
            Patches(f"{directory}/.patches", patches).place()
            documents = [{**documents[0], "patches": {"directory": f"{directory}/.patches"}}, *documents[1:]]
        for phase in sorted(phases):
            arguments = ["init", "phase", *phase, "--dry-run"]
            command.kubeadm(arguments, documents, env={"KUBEADM_INIT_DRYRUN_DIR": directory}, program=kubeadm)
        # Some releases make a directory of their own in it.
        return {
            part: read_text(found) or ""
            for part in wanted
            for found in glob.glob(f"{directory}/**/{part}.yaml", recursive=True)
        }


def keep_edits(parts: Iterable[str], recorded: Mapping[str, str], changes: Changes) -> None:
    """Copy those of the manifests, about to be replaced, that are not as a run left them."""
    present = live()
    for part in parts:
        if part in present and part in recorded and digest(present[part]) != recorded[part]:
            copy = f"{paths.REPLACED_DIR}/{part}.yaml.{digest(present[part])[:12]}"
            if not os.path.exists(copy):
                changes.do(
                    f"keep {path(part)}, which is not as the last run left it, in {copy}",
                    functools.partial(write_text, copy, present[part], 0o600, 0o700),
                    copy,
                )
