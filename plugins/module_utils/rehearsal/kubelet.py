"""Asks a kubelet whether it takes a node's flags and files.

It has no dry run. But it creates its lock file when it has validated all of them, and then ends for want of a
kubeconfig. It runs as a user with no rights, so it can harm neither the live kubelet nor its pods.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field

from ..clients.client import Client
from ..errors import KubeError
from ..system.commands import last_error, tail

# Debian and systemd give this number to no account.
_NO_ONE = 65533
_STORED = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"
# These depend on the host, which may be another than the node's.
_NO_FILES = ("client-ca-file", "tls-cert-file", "tls-private-key-file")
_ANY_HOST = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"x509": {"clientCAFile": ""}},
    "failCgroupV1": False,
    "singleProcessOOMKill": None,
    "tlsCertFile": "",
    "tlsPrivateKeyFile": "",
}


@dataclass(frozen=True)
class Setup:
    """What the kubelets of these hosts start with after the upgrade."""

    hosts: list[str]
    flags: list[str]
    config: str = field(repr=False)
    # Whether kubeadm replaces `config` by the cluster's.
    gets_stored_config: bool
    # In the order in which they are merged.
    drop_ins: list[str] = field(repr=False)


def stored_config(client: Client) -> str | None:
    text: str | None = (client.find(_STORED) or {}).get("data", {}).get("kubelet")
    return text


def objection(program: int, setup: Setup, stored: str | None, timeout: float) -> str | None:
    """Return what the kubelet in the open file `program` says against a setup."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix=".kubelet-") as directory:
        drop_ins = enumerate([*setup.drop_ins, json.dumps(_ANY_HOST)])
        files = {f"{number:04}.conf": text for number, text in drop_ins}
        files["config.yaml"] = stored if stored and setup.gets_stored_config else setup.config
        for name, text in files.items():
            with open(f"{directory}/{name}", "w", encoding="utf-8", errors="surrogateescape") as stream:
                stream.write(text)
                os.fchown(stream.fileno(), _NO_ONE, _NO_ONE)
        os.chown(directory, _NO_ONE, _NO_ONE)
        given = [flag.partition("=")[0] for flag in setup.flags]
        flags = [*setup.flags, *(f"--{name}=" for name in _NO_FILES if f"--{name}" in given)]
        flags += [f"--{name}={directory}" for name in ("config-dir", "cert-dir", "root-dir")]
        flags += [f"--{name}={directory}/{name}" for name in ("kubeconfig", "bootstrap-kubeconfig", "lock-file")]
        said = _run(program, [*flags, f"--config={directory}/config.yaml"], timeout)
        return (
            None
            if os.path.exists(f"{directory}/lock-file")
            else last_error(said) or tail(said, 3) or "it printed no error"
        )


def _run(program: int, flags: list[str], timeout: float) -> str:
    try:
        return subprocess.run(
            ["kubelet", *flags],
            executable=f"/proc/self/fd/{program}",
            pass_fds=[program],
            user=_NO_ONE,
            group=_NO_ONE,
            extra_groups=[],
            cwd="/",
            env={},
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        ).stderr
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = error.strerror if isinstance(error, OSError) else f"it did not end within {timeout:g} s"
        raise KubeError(f"The new kubelet cannot be asked: {reason}.") from None
