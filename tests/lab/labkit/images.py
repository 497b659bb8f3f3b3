"""The images that kubeadm wants, assembled from the cached programs, and lab/busybox:1."""

import hashlib
import re
from pathlib import Path

from labkit import cache, downloads, programs, rootfs
from labkit.oci import Link, Storage
from labkit.shell import call

# The defaults of containerd 1.6 and 1.7. kubeadm's own are added to them.
PAUSE_TAGS = ("3.6", "3.8")

# Before an upgrade, kubeadm runs it with -v as a Job, and wants that to end well.
PAUSE = '#!/bin/sh\n[ "$1" = -v ] || exec sleep 2147483647\n'

# This CoreDNS is older than kubeadm's Corefile, and rejects the `disable` lines in it.
COREDNS_START = """\
#!/bin/sh
set -e
sed '/^ *disable /d' "${2:-/etc/coredns/Corefile}" > /dev/shm/Corefile
exec coredns -conf /dev/shm/Corefile
"""


def storage():
    """The registry's storage directory. It is built again when this file or a version changes."""
    versions = downloads.KUBERNETES_VERSIONS, programs.ETCD_VERSION, programs.COREDNS_VERSION
    digest = hashlib.sha256(Path(__file__).read_bytes() + repr(versions).encode()).hexdigest()
    return cache.directory(f"images-{digest[:8]}", _build)


def _build(target):
    store = Storage(target)
    busybox = store.layer(_busybox())
    network_tools = store.layer(_network_tools())
    libc = store.layer(_from_rootfs(_libraries(["usr/bin/true"])))

    def program_layer(directory, *names):
        return store.layer({f"usr/local/bin/{name}": directory / name for name in names})

    store.image("lab/busybox:1", [busybox], Cmd=["sh"])
    etcd = program_layer(programs.etcd(), "etcd", "etcdctl", "etcdutl")
    store.image(f"etcd:{programs.ETCD_VERSION}-0", [busybox, libc, etcd], Cmd=["etcd"])
    coredns = [busybox, program_layer(programs.coredns(), "coredns"), store.layer({"coredns": COREDNS_START})]

    pause_tags = set(PAUSE_TAGS)
    for version in downloads.KUBERNETES_VERSIONS:
        tags = _kubeadm_tags(version)
        pause_tags.add(tags["pause"])
        store.image(f"coredns/coredns:{tags['coredns/coredns']}", coredns, Entrypoint=["/coredns"])
        for name in programs.IMAGE_PROGRAMS:
            base = [busybox, network_tools if name == "kube-proxy" else libc]
            store.image(f"{name}:{tags[name]}", [*base, program_layer(programs.kubernetes(version), name)])
    pause = [busybox, store.layer({"pause": PAUSE})]
    for tag in pause_tags:
        store.image(f"pause:{tag}", pause, Entrypoint=["/pause"], User="65535:65535")


def _kubeadm_tags(version):
    kubeadm = programs.kubernetes(version) / "kubeadm"
    listed = call(kubeadm, "config", "images", "list", f"--kubernetes-version={version}").stdout.split()
    return dict(image.split("/", 1)[1].split(":") for image in listed)


def _busybox():
    busybox = rootfs.root() / "bin/busybox"
    return {
        **{f"bin/{applet}": Link("busybox") for applet in call(busybox, "--list").stdout.split()},
        "bin/busybox": busybox,
        "etc/passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "etc/group": "root:x:0:\nnobody:x:65534:\n",
        "tmp": None,
    }


def _network_tools():
    """nft, conntrack and iptables, for kube-proxy."""
    root = rootfs.root()
    extensions = [str(path.relative_to(root)) for path in root.glob("usr/lib/*/xtables/*.so")]
    tools = ["usr/sbin/nft", "usr/sbin/conntrack", "usr/sbin/xtables-nft-multi", *extensions]
    files = _from_rootfs([*tools, *_libraries(tools), "etc/protocols"])
    for family in ("iptables", "ip6tables"):
        for suffix in ("", "-save", "-restore"):
            files[f"usr/sbin/{family}{suffix}"] = Link("xtables-nft-multi")
    return files


def _libraries(executables):
    listing = call("chroot", rootfs.root(), "ldd", *(f"/{path}" for path in executables)).stdout
    return sorted(set(re.findall(r"\s/(\S+) \(0x", listing)))


def _from_rootfs(files):
    """Map paths to their files in the root file system, following links as its own root would."""
    real = call("chroot", rootfs.root(), "realpath", *(f"/{path}" for path in files)).stdout.split()
    return {path: rootfs.root() / source.lstrip("/") for path, source in zip(files, real, strict=True)}
