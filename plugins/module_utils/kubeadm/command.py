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

_NOISE = re.compile(r"To see the stack trace|^\s*$|^[WI]\d{4} ")


class KubeadmFailed(KubeError):
    """kubeadm ended with an error."""


def kubeadm(arguments: Sequence[str], documents: Sequence[Document | str], timeout: float = 120) -> str:
    """Run a kubeadm command with these documents, data or YAML text, as its --config."""
    texts = [document if isinstance(document, str) else json.dumps(document) for document in documents]
    # An adopted node has its own until its first change.
    program = paths.KUBEADM if os.path.exists(paths.KUBEADM) else "kubeadm"
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir="/dev/shm", prefix=".kubeadm-") as config:
        config.write("".join(f"---\n{text}\n" for text in texts))
        config.flush()
        done = attempt([program, *arguments, *[f"--config={config.name}"] * bool(texts)], timeout)
    if done.returncode:
        reason = "\n".join(line for line in done.stderr.splitlines() if not _NOISE.search(line))
        step = f' after "{tail(done.stdout, 1)}"' if done.stdout.strip() else ""
        raise KubeadmFailed(f"`kubeadm {' '.join(arguments)}` failed{step}:\n{tail(reason or done.stderr, 20)}")
    return done.stdout


def validate(documents: Sequence[Document]) -> None:
    try:
        kubeadm(["config", "validate"], documents)
    except KubeadmFailed as error:
        raise KubeError(f"kubeadm rejects its configuration, which was not used. Check the patches. {error}") from None
