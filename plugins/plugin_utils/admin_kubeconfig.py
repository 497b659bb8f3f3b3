"""Stores the admin kubeconfig on the controller."""

from __future__ import annotations

import functools
import os
from datetime import datetime, timedelta, timezone
from typing import Any

from ..module_utils.api import kubeconfig
from ..module_utils.errors import KubeError
from ..module_utils.system.changes import Changes
from ..module_utils.system.files import read_text, write_text
from ..module_utils.system.state import digest
from ..module_utils.x509 import Certificate

_MARGIN = timedelta(days=30)


def store(params: dict[str, Any], changes: Changes) -> None:
    """`text` is None in check mode before the cluster exists. Neither version is ever shown in a diff."""
    path, text = params["path"], params["text"]
    present = read_text(path)
    if present and text and (present == text or _serves(present, text, path)):
        if os.stat(path).st_mode & 0o777 != 0o600:
            changes.do(f"set the mode of {path} to 0600", lambda: os.chmod(path, 0o600), path)
        return
    write = functools.partial(write_text, mode=0o600, directory_mode=0o700)
    if present:
        backup = f"{path}.{digest(present)[:8]}.bak"
        changes.do(f"keep the earlier {path} as {backup}", lambda: write(backup, present), backup)
    changes.do(f"fetch the admin kubeconfig to {path}", lambda: write(path, text), path)


def _serves(present: str, offered: str, path: str) -> bool:
    """Each control plane has its own admin certificate, and any that lasts is as good as another."""
    try:
        old, new = (kubeconfig.parse(text.encode(errors="surrogateescape"), path) for text in (present, offered))
        certificate = Certificate(old.client_certificate_pem)
    except KubeError:
        return False
    same_user = certificate.common_name == Certificate(new.client_certificate_pem).common_name
    lasts = certificate.not_after > datetime.now(timezone.utc) + _MARGIN
    return (old.server, old.ca_pem) == (new.server, new.ca_pem) and same_user and lasts
