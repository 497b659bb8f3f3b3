"""The Debian 13 system of the virtual machine: its kernel, its apt repository and a blank disk."""

import hashlib
import uuid

from labkit import cache, rootfs
from labkit.shell import call

INSTALLED = (
    *("linux-image-amd64", "initramfs-tools", "zstd", "systemd", "systemd-sysv", "udev", "dbus"),
    *("openssh-server", "python3", "procps", "iproute2", "ca-certificates", "e2fsprogs", "systemd-zram-generator"),
    # What EL has and Debian lacks by default. SELinux stays off unless the kernel's command line asks for it.
    *("network-manager", "firewalld", "selinux-policy-default", "policycoreutils", "dnf", "rpm", "createrepo-c"),
)
INSTALLABLE = ("apparmor", "conntrack", "iptables", "nftables")
DISK_SIZE = "12G"


def kernel():
    (path,) = (_entry() / "root/boot").glob("vmlinuz-*")
    return path


def initrd():
    (path,) = (_entry() / "root/boot").glob("initrd.img-*")
    return path


def repository():
    return _entry() / "repository"


def write_disk(path, files, masked, copies):
    """Make an ext4 image of the system, with `files` (path: text) added and the `masked` units off.

    `copies` are directories of this machine, which the image gets under the same paths.
    """
    tree = path.with_name("tree")
    call("cp", "--archive", _entry() / "root", tree)
    if copies:
        call("cp", "--archive", "--parents", *(each.relative_to("/") for each in copies), tree, cwd="/")
    for relative, content in (files | {"etc/machine-id": f"{uuid.uuid4().hex}\n"}).items():
        (tree / relative).parent.mkdir(parents=True, exist_ok=True)
        (tree / relative).unlink(missing_ok=True)
        (tree / relative).write_text(content)
        (tree / relative).chmod(0o600 if relative.endswith(("_key", ".nmconnection")) else 0o644)
    for unit in masked:
        (tree / "etc/systemd/system" / unit).symlink_to("/dev/null")
    call("mke2fs", "-q", "-t", "ext4", "-d", tree, path, DISK_SIZE)
    call("rm", "--recursive", "--one-file-system", tree)


def _entry():
    digest = hashlib.sha256(repr((INSTALLED, INSTALLABLE)).encode()).hexdigest()
    return cache.directory(f"trixie-{digest[:8]}", lambda into: rootfs.build("trixie", INSTALLED, INSTALLABLE, into))
