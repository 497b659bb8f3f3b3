"""Real programs for tests. Each function returns a directory of executables, fetched on first use."""

import hashlib
import http.client
import shutil
import tempfile
import urllib.request
from pathlib import Path

from labkit import cache, debian
from labkit.shell import LabError, call

KUBERNETES_VERSIONS = ("1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3")
NODE_PROGRAMS = ("kubeadm", "kubectl", "kubelet")
IMAGE_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
CONTAINERD_SUITES = {"1.6.20": "bookworm", "1.7.24": "trixie", "2.1.9": "forky"}
CNI_VERSIONS = ("1.3.0", "1.9.1")
COREDNS_VERSION = "1.8.4"
ETCD_VERSION = "3.5.16"
HELM_VERSION = "4.2.0"
REGISTRY_VERSION = "2.8.3"
RUNC_VERSION = "1.1.5"

# Where programs come from on a machine without micromamba.
KUBERNETES_SITE, HELM_SITE, GITHUB = "https://dl.k8s.io", "https://get.helm.sh", "https://github.com"

# What is fetched together from each suite, since reading a suite's index is the slow part.
DEBIAN_PACKAGES = {
    "bookworm": ("containerd", "runc"),
    "trixie": ("containerd", "docker-registry", "etcd-client", "etcd-server"),
    "forky": ("containerd", "containernetworking-plugins"),
}


def kubernetes(version="1.34.3"):
    """kubeadm, kubectl, kubelet, kube-proxy and the three control plane programs."""
    _require("Kubernetes", version, KUBERNETES_VERSIONS)
    names = NODE_PROGRAMS + IMAGE_PROGRAMS

    def build(target):
        if shutil.which("micromamba"):
            specs = [f"kubernetes-{part}={version}" for part in ("server", "node", "client")]
            _from_conda(specs, [f"bin/{name}" for name in names], target)
            return
        for name in names:
            _download(f"{KUBERNETES_SITE}/release/v{version}/bin/linux/amd64/{name}", target / name)
            (target / name).chmod(0o755)

    return cache.directory(f"kubernetes-{version}", build)


def etcd():
    """etcd and etcdctl."""
    return _from_debian("etcd", ETCD_VERSION, "trixie", "usr/bin/etcd*", ("etcd-server", "etcd-client"))


def containerd(version="2.1.9"):
    """containerd, ctr and the shims."""
    _require("containerd", version, CONTAINERD_SUITES)
    return _from_debian("containerd", version, CONTAINERD_SUITES[version], "usr/bin/*")


def runc():
    return _from_debian("runc", RUNC_VERSION, "bookworm", "usr/sbin/runc")


def registry():
    """docker-registry."""
    return _from_debian("docker-registry", REGISTRY_VERSION, "trixie", "usr/bin/*")


def cni_plugins(version="1.9.1"):
    """The reference plugins: bridge, host-local, loopback, portmap and the rest."""
    _require("CNI plugins", version, CNI_VERSIONS)
    if version == "1.9.1":
        return _from_debian("containernetworking-plugins", version, "forky", "usr/lib/cni/*")
    url = f"{GITHUB}/containernetworking/plugins/releases/download/v{version}/cni-plugins-linux-amd64-v{version}.tgz"
    return _from_conda_or_archive(f"cni-plugins-{version}", f"cni-plugins={version}", "lib/cni/*", url)


def coredns():
    version = COREDNS_VERSION
    url = f"{GITHUB}/coredns/coredns/releases/download/v{version}/coredns_{version}_linux_amd64.tgz"
    return _from_conda_or_archive(f"coredns-{version}", f"coredns={version}", "bin/coredns", url)


def helm(version=HELM_VERSION):
    url, part = f"{HELM_SITE}/helm-v{version}-linux-amd64.tar.gz", ("--strip-components=1", "linux-amd64/helm")
    return _from_conda_or_archive(f"helm-{version}", f"kubernetes-helm={version}", "bin/helm", url, *part)


def _require(what, version, known):
    if version not in known:
        raise LabError(f"The lab has no {what} {version}. It has {', '.join(known)}.")


def _from_debian(name, version, suite, pattern, packages=None):
    def build(target):
        debs = debian.packages(suite, DEBIAN_PACKAGES[suite])
        for package in packages or (name,):
            debian.copy_programs(debs, package, version, pattern, target)

    return cache.directory(f"{name}-{version}", build)


def _from_conda_or_archive(entry, package, pattern, url, *tar_arguments):
    def build(target):
        if shutil.which("micromamba"):
            _from_conda([package], [pattern], target)
            return
        with tempfile.NamedTemporaryFile() as download:
            _download(url, Path(download.name))
            call("tar", "--extract", "--no-same-owner", "--file", download.name, "--directory", target, *tar_arguments)

    return cache.directory(entry, build)


def _from_conda(specs, patterns, target):
    with tempfile.TemporaryDirectory(dir=cache.root()) as scratch:
        prefix = Path(scratch, "prefix")
        channel = ("--channel=conda-forge", "--override-channels")
        call("micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", prefix, *channel, *specs)
        for pattern in patterns:
            for path in prefix.glob(pattern):
                shutil.copy(path, target)


def _download(url, path):
    """Fetch `url` and check it against the `.sha256` file published beside it."""
    published, content = _get(f"{url}.sha256"), _get(url)
    if published.split()[:1] != [hashlib.sha256(content).hexdigest().encode()]:
        raise LabError(f"{url} does not match its published checksum.")
    path.write_bytes(content)


def _get(url):
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return response.read()
    except (OSError, http.client.HTTPException) as error:
        raise LabError(f"Cannot download {url}: {error}") from None
