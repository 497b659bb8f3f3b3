"""The files from which the kubelet takes its settings, whoever wrote them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .. import paths
from ..system.files import read_text

# By file, the variable that our unit passes on. Of one variable the last file wins, and of one flag the last variable.
ENV_FILES = {
    f"{paths.KUBELET_DIR}/kubeadm-flags.env": "KUBELET_KUBEADM_ARGS",
    "/etc/default/kubelet": "KUBELET_EXTRA_ARGS",
    "/etc/sysconfig/kubelet": "KUBELET_EXTRA_ARGS",
    paths.KUBELET_ENV_FILE: paths.KUBELET_ENV_VARIABLE,
}


def gather(asked: Mapping[str, Any]) -> dict[str, Any]:
    drop_ins = [
        os.path.join(directory, name)
        for directory, _, names in os.walk(paths.KUBELET_DROP_IN_DIR)
        for name in names
        if name.endswith(".conf")
    ]
    texts = {path: read_text(path) for path in (paths.KUBELET_CONFIG, *drop_ins, *ENV_FILES)}
    return {"kubelet_files": {path: text for path, text in texts.items() if text is not None}}
