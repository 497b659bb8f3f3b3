"""Runs kubeadm. Its configuration may hold a token, so it lives in memory and only for the call."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system.commands import attempt, tail

Document = Mapping[str, Any]

_NOISE = re.compile(r"To see the stack trace|^\s*$|^[WI]\d{4} |^\s*\[WARNING |^\[preflight\] If you know what")
# kubeadm begins each line of progress with its phase. Its help, which follows a failure, has no such mark.
_PROGRESS = re.compile(r"(?m)^\[[\w/-]+\] .*")


class KubeadmFailed(KubeError):
    """kubeadm ended with an error. The first line of the message has its reason."""

    def __init__(self, arguments: Sequence[str], stdout: str, stderr: str) -> None:
        self.command = " ".join(["kubeadm", *(word for word in arguments if not word.startswith("-"))])
        own = [line for line in stderr.splitlines() if not _NOISE.search(line)]
        # A line that ends in a colon, as before the failed preflight checks, says nothing without the next.
        self.reason = re.sub(r":\n\s*", ": ", tail("\n".join(own) or stderr, 20))
        if progress := _PROGRESS.findall(stdout):
            self.reason += f"\nIts last step was: {progress[-1]}"
        super().__init__(f"`{self.command}` failed: {self.reason}")


def kubeadm(
    arguments: Sequence[str],
    documents: Sequence[Document | str],
    timeout: float = 120,
    env: Mapping[str, str] | None = None,
    program: str | None = None,
) -> str:
    """Run a kubeadm command with these documents, data or YAML text, as its --config."""
    texts = [document if isinstance(document, str) else json.dumps(document) for document in documents]
    # An adopted node has its own until its first change.
    argv = [program or (paths.KUBEADM if os.path.exists(paths.KUBEADM) else "kubeadm"), *arguments]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir="/dev/shm", prefix=".kubeadm-") as config:
        if texts:
            config.write("".join(f"---\n{text}\n" for text in texts))
            config.flush()
            argv.append(f"--config={config.name}")
        done = attempt(argv, timeout, env={**_without_proxies(), **(env or {})})
    if done.returncode:
        raise KubeadmFailed(arguments, done.stdout, done.stderr)
    return done.stdout


def _without_proxies() -> dict[str, str]:
    """kubeadm would ask the API through one, and copy it with its password into the static pods and kube-proxy."""
    return {name: "" for name in os.environ if name.lower().endswith("_proxy")}


def validate(documents: Sequence[Document]) -> None:
    try:
        kubeadm(["config", "validate"], documents)
    except KubeadmFailed as error:
        raise KubeError(f"kubeadm rejects its configuration, which was not used. Check the patches. {error}") from None


def init_configuration(cluster: str, address: str, port: int, name: str, **fields: object) -> Document:
    """What a phase of `kubeadm init` needs on a live control plane, beside the text of a ClusterConfiguration."""
    version = re.search(r"""(?m)^apiVersion: ["']?([\w./]+)""", cluster)
    if not version:
        raise KubeError("The cluster's ClusterConfiguration has no apiVersion.")
    return {
        "apiVersion": version[1],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": port},
        "nodeRegistration": {"name": name, "criSocket": f"unix://{paths.CONTAINERD_SOCKET}"},
        **fields,
    }
