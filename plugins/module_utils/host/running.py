"""What the running kubelet and containerd show of themselves, whoever installed them."""

from __future__ import annotations

import contextlib
import glob
import os
import re

from .. import paths
from ..clients import cri
from ..errors import KubeError
from ..model.observed import ApiServer, Member, Running
from ..system import environment, systemd
from ..system.commands import attempt
from ..system.files import read_text

KUBEADM_FILES = tuple(
    f"{paths.KUBELET_DIR}/{name}" for name in ("config.yaml", "kubeadm-flags.env", "instance-config.yaml")
)
_OPERATOR_ENV_FILES = ("/etc/default/kubelet", "/etc/sysconfig/kubelet")


def observe() -> Member:
    systemd_cgroup, kubelet = None, systemd.show("kubelet")
    with contextlib.suppress(KubeError):
        systemd_cgroup = cri.uses_systemd_cgroup(cri.live_config())
    return {
        "systemd_cgroup": systemd_cgroup,
        "kubelet_command_line": systemd.command_line(kubelet.pid)[1:],
        "edited_since_start": _edited_since_start(kubelet),
        "operator_flags": _operator_flags(),
    }


def _edited_since_start(unit: systemd.Unit) -> list[str]:
    """Return the files of others that the kubelet reads at start, and that are newer than it."""
    drop_ins = [path for path in glob.glob(f"{paths.KUBELET_DROP_IN_DIR}/*.conf") if "-baremetal" not in path]
    inputs = filter(os.path.exists, (*KUBEADM_FILES, *_OPERATOR_ENV_FILES, *drop_ins))
    return [path for path in inputs if unit.active and os.stat(path).st_mtime > unit.started + 1]


def _operator_flags() -> dict[str, list[str]]:
    """Return the flags in the env files that the kubelet reads and that no run writes."""
    values = {
        path: environment.variables(read_text(path) or "").get("KUBELET_EXTRA_ARGS") for path in _OPERATOR_ENV_FILES
    }
    return {
        path: [word.partition("=")[0] for word in environment.split(value)] for path, value in values.items() if value
    }


def _version(program: str) -> str | None:
    """Only the first line counts: a plugin that knows no version of its own goes on with those of the protocol."""
    done = attempt([program, "--version"], timeout=10)
    match = re.search(r"\d+\.\d+\.\d+", (done.stdout + done.stderr).partition("\n")[0])
    return match and match[0]


def api_server() -> ApiServer | None:
    """Return where this host's API server listens, if it has one."""
    manifest = read_text(f"{paths.MANIFEST_DIR}/kube-apiserver.yaml") or ""
    address, port = re.search(r"--advertise-address=([\w.:]+)", manifest), re.search(r"--secure-port=(\d+)", manifest)
    return {"address": address[1], "port": int(port[1])} if address and port else None


def describe() -> Running:
    """Enough to write the variables of a node that something else set up."""
    kubelet, containerd = systemd.show("kubelet"), systemd.show("containerd")
    return {
        "kubelet": _version(f"/proc/{kubelet.pid}/exe"),
        "containerd": _version(f"/proc/{containerd.pid}/exe"),
        "runc": _version("runc"),
        "cni_plugins": _version(f"{paths.CNI_BIN_DIR}/portmap"),
        "api": api_server(),
        "command_line": systemd.command_line(kubelet.pid)[1:],
        "config": read_text(KUBEADM_FILES[0]) or "",
    }
