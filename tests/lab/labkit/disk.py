"""A host's disk: what sets it apart from the shared root file system."""

import os
import uuid
from pathlib import Path

from labkit import clone, fabric, rootfs, servers, ssh
from labkit.shell import call

# Units that would reach the shared kernel or a terminal, or start work in the middle of a test.
MASKED = (
    *("proc-sys-fs-binfmt_misc.automount", "proc-sys-fs-binfmt_misc.mount", "systemd-binfmt.service"),
    *("sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount"),
    *("sys-fs-fuse-connections.mount", "dev-hugepages.mount", "systemd-pstore.service"),
    *("systemd-journald-audit.socket", "getty.target", "console-getty.service", "e2scrub_reap.service"),
    *("apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer"),
    *("e2scrub_all.timer", "fstrim.timer"),
)
# All hosts share the machine's limit on inotify instances, and these would use it up.
NOT_ON_LIGHT_HOSTS = (
    *("dbus.service", "dbus.socket", "systemd-logind.service", "systemd-journald.service"),
    *("systemd-journald.socket", "systemd-journald-dev-log.socket", "systemd-journal-flush.service"),
    *("systemd-ask-password-console.path", "systemd-ask-password-wall.path"),
)

# Without CAP_SYS_BOOT, systemd ends a reboot just as it ends a power-off. This file tells the two apart.
REBOOT_MARK = "lab-reboot"
REBOOT_UNIT = f"""\
[Unit]
DefaultDependencies=no
Before=systemd-reboot.service
[Service]
Type=oneshot
ExecStart=touch /{REBOOT_MARK}
"""

# Swap belongs to the shared kernel, so these two act on the host's stand-in for /proc/swaps.
SWAPON = """\
#!/bin/sh
case "${1:--s}" in -s | --summary) exec cat /proc/swaps ;; esac
echo "swapon: a lab host has no real swap; write a line to /proc/swaps instead" >&2
exit 1
"""
SWAPOFF = """\
#!/bin/sh
for target; do
    table=$(awk -v t="$target" 'NR == 1 || (t != "-a" && t != "--all" && t != $1)' /proc/swaps)
    echo "$table" > /proc/swaps
done
"""


def install(directory, name, number, light=False):
    """Create the overlay's upper layer and /var in `directory`."""
    upper = directory / "upper"
    for path in (upper, directory / "work", directory / "root"):
        path.mkdir(parents=True)
    call("cp", "--archive", rootfs.root() / "var", directory / "var")

    gateway = fabric.address(1)
    files = {
        "etc/machine-id": f"{uuid.uuid4().hex}\n",
        "etc/hostname": f"{name}\n",
        "etc/hosts": f"127.0.0.1 localhost\n::1 localhost\n{fabric.address(number)} {name}\n",
        "etc/resolv.conf": f"nameserver {gateway}\n",
        "etc/apt/sources.list": f"deb [trusted=yes] http://{gateway}:{servers.FILES_PORT}/debian ./\n",
        "etc/ssh/sshd_config.d/lab.conf": "HostKey /etc/ssh/ssh_host_ed25519_key\n",
        "usr/lib/systemd/system/lab-reboot.service": REBOOT_UNIT,
        "usr/lib/systemd/system/reboot.target.d/lab.conf": "[Unit]\nWants=lab-reboot.service\n",
        "root/.ssh/authorized_keys": ssh.public_key(),
        "usr/sbin/swapon": SWAPON,
        "usr/sbin/swapoff": SWAPOFF,
    }
    # kubeadm wants the kernel's configuration, which Debian's kernels do not show in /proc.
    kernel = Path(f"/boot/config-{os.uname().release}")
    if kernel.exists() and not light:
        files[kernel.relative_to("/")] = kernel.read_text()
    for relative, content in files.items():
        path = upper / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        path.chmod(0o755 if content.startswith("#!") else 0o644)
    units = upper / "etc/systemd/system"
    units.mkdir(parents=True)
    for unit in MASKED + NOT_ON_LIGHT_HOSTS if light else MASKED:
        (units / unit).symlink_to("/dev/null")
    for path in (upper, *upper.rglob("*")):
        if path.is_dir():
            path.chmod(0o700 if path.is_relative_to(upper / "root") else 0o755)
    ssh.generate_key(upper / "etc/ssh/ssh_host_ed25519_key")


def copy(source, target):
    """Copy a disk, and so the host's identity and SSH key. Return the files that the two now share."""
    for name in ("work", "root"):
        (target / name).mkdir(parents=True)
    return clone.tree(source / "upper", target / "upper") + clone.tree(source / "var", target / "var")
