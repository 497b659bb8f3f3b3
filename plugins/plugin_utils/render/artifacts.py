"""What a node downloads, in the layouts of the upstream sites."""

from __future__ import annotations

from urllib.parse import unquote, urlsplit

from ...module_utils import paths, versions
from ...module_utils.binaries.install import Artifact
from ...module_utils.clients.http import basic_authorization
from ...module_utils.versions import Version
from .. import catalogue
from ..settings.variables import Settings


def artifacts(settings: Settings, version: Version, architecture: str) -> list[Artifact]:
    def artifact(
        name: str, base: str, release: Version, file: str, checksum: str, programs: list[str], ask: str
    ) -> Artifact:
        site = urlsplit(base)
        folder = f"{site._replace(netloc=site.netloc.rpartition('@')[2]).geturl()}/v{release}"
        login = site.username and basic_authorization(unquote(site.username), unquote(site.password or ""))
        directory = paths.CNI_BIN_DIR if name == "cni_plugins" else paths.BIN_DIR
        return Artifact(
            name=name,
            version=str(release),
            url=f"{folder}/{file}",
            checksum_url=f"{folder}/{checksum}",
            paths=[f"{directory}/{program}" for program in programs],
            version_arguments=ask.split(),
            archive=file.endswith("gz"),
            sha256=settings.checksums.get(f"{name}/{architecture}") or settings.checksums.get(name),
            authorization=login or None,
            catalogued=catalogue.checksum(name, f"v{release}/{file}")
            if settings.checksums_from == "catalogue"
            else None,
        )

    found = []
    for name, ask in (
        ("kubelet", "--version"),
        ("kubeadm", "version -o short"),
        ("kubectl", "version --client"),
    ):
        file = f"bin/linux/{architecture}/{name}"
        found.append(artifact(name, settings.kubernetes_url, version, file, f"{file}.sha256", [name], ask))

    release = settings.containerd_version
    build = "containerd-static" if settings.containerd_static else "containerd"
    file = f"{build}-{release}-linux-{architecture}.tar.gz"
    programs = ["ctr", "containerd-shim-runc-v2", "containerd"]
    found.append(
        artifact("containerd", settings.containerd_url, release, file, f"{file}.sha256sum", programs, "--version")
    )

    file = f"runc.{architecture}"
    found.append(
        artifact("runc", settings.runc_url, settings.runc_version, file, "runc.sha256sum", ["runc"], "--version")
    )

    if not settings.cni_multicall_binary:
        release = settings.cni_plugins_version
        file = f"cni-plugins-linux-{architecture}-v{release}.tgz"
        programs = list(versions.CNI_PLUGINS)
        found.append(artifact("cni_plugins", settings.cni_plugins_url, release, file, f"{file}.sha256", programs, ""))

    if versions.kubernetes(version).needs_crictl:
        release = version._replace(patch=0)
        file = f"crictl-v{release}-linux-{architecture}.tar.gz"
        found.append(artifact("crictl", settings.crictl_url, release, file, f"{file}.sha256", ["crictl"], "--version"))
    return found
