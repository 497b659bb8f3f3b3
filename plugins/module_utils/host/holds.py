"""Keeps routine upgrades off the Kubernetes packages that an adopted node runs on."""

from __future__ import annotations

import functools
import glob
import re

from ..system.changes import Changes
from ..system.commands import attempt, run
from ..system.files import read_text
from . import packages

NAMES = ("kubeadm", "kubectl", "kubelet")
DNF_FILES = ("/etc/dnf/dnf.conf", "/etc/yum.repos.d/*.repo", "/etc/dnf/plugins/versionlock.list")
# An exclude, by name or as kube*, or an entry of the versionlock plugin.
_DNF_HOLD = re.compile(r"^(exclude(pkgs)?\s*=.*\bkube(let\b|\*)|(\d+:)?kubelet-)", re.MULTILINE)


def converge(changes: Changes) -> None:
    tool = packages.manager(None)
    present = [name for name in NAMES if tool and packages.installed(name, tool)]
    if tool == "apt" and present:
        held = attempt(["apt-mark", "showhold"]).stdout.split()
        if loose := [name for name in present if name not in held]:
            changes.do(f"hold packages: {', '.join(loose)}", functools.partial(run, ["apt-mark", "hold", *loose]))
    # dnf has no hold of its own, and its repository files are the operator's.
    elif "kubelet" in present and not _dnf_spares_kubelet():
        changes.warn(
            f"A dnf upgrade can replace this node's kubelet. Add exclude={' '.join(present)} to their repository "
            "in /etc/yum.repos.d."
        )


def _dnf_spares_kubelet() -> bool:
    return any(_DNF_HOLD.search(read_text(path) or "") for pattern in DNF_FILES for path in glob.glob(pattern))
