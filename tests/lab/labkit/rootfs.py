"""The Debian 12 root file system of every host, and the apt repository that goes with it."""

import hashlib
import shlex
import shutil
from email.utils import formatdate

from labkit import cache, debian
from labkit.shell import call

INSTALLED = (
    *("systemd", "systemd-sysv", "dbus", "openssh-server", "python3", "procps", "kmod", "busybox-static"),
    *("iproute2", "iptables", "nftables", "conntrack", "openssl", "ca-certificates"),
)
# Ansible's apt module installs python3-apt by itself.
INSTALLABLE = ("curl", "ethtool", "firewalld", "haproxy", "keepalived", "python3-apt", "sudo", "ufw")


def root():
    return _entry() / "root"


def repository():
    """A flat repository of INSTALLABLE, and of the dependencies that the root file system lacks."""
    return _entry() / "repository"


def _entry():
    digest = hashlib.sha256(repr((INSTALLED, INSTALLABLE)).encode()).hexdigest()
    return cache.directory(f"bookworm-{digest[:8]}", lambda target: build("bookworm", INSTALLED, INSTALLABLE, target))


def build(suite, installed, installable, target):
    """Put a system in `target`/root, and the packages that it may install in `target`/repository."""
    system, debs = target / "root", target / "repository"
    (debs / "partial").mkdir(parents=True)
    # One run fetches both, so the repository's versions agree with the installed ones.
    download = ["apt-get", "--yes", "--download-only", f"-oDir::Cache::archives={debs}", "install"]
    debian.mmdebstrap(
        suite,
        system,
        "--variant=minbase",
        f"--include={','.join(installed)}",
        f'--customize-hook=APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" {shlex.join([*download, *installable])}',
    )
    shutil.rmtree(debs / "partial")
    (debs / "lock").unlink(missing_ok=True)
    _index(debs)
    for pattern in ("etc/ssh/ssh_host_*", "etc/apt/apt.conf.d/99mmdebstrap", "var/lib/dbus/machine-id"):
        for path in system.glob(pattern):
            path.unlink()


def _index(debs):
    stanzas = []
    for original in sorted(debs.glob("*.deb")):
        deb = original.rename(debs / original.name.replace("%3a", "."))
        content = deb.read_bytes()
        stanzas.append(
            f"{call('dpkg-deb', '--field', deb).stdout}Filename: {deb.name}\n"
            f"Size: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
        )
    index = "\n".join(stanzas).encode()
    (debs / "Packages").write_bytes(index)
    (debs / "Release").write_text(
        f"Date: {formatdate(0, usegmt=True)}\nSHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
    )
