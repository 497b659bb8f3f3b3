"""The modes and owners of the files that the CIS Kubernetes Benchmark asks about."""

from __future__ import annotations

import contextlib
import glob
import grp
import os
import pwd
import stat

from .. import paths
from ..model.observed import Permissions

_PATTERNS = (
    *(f"{paths.KUBERNETES_DIR}/*.conf", f"{paths.MANIFEST_DIR}/*.yaml", f"{paths.PKI_DIR}/**"),
    *(f"{paths.CNI_CONF_DIR}/*", paths.ETCD_DIR, paths.KUBELET_CONFIG),
    *(f"{paths.UNIT_DIR}/kubelet.service", f"{paths.UNIT_DIR}/kubelet.service.d/*"),
)


def gather() -> dict[str, Permissions]:
    found = {}
    for path in (path for pattern in _PATTERNS for path in glob.glob(pattern, recursive=True)):
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(path)
            found[os.path.normpath(path)] = Permissions(mode=stat.S_IMODE(status.st_mode), owner=_owner(status))
    return found


def _owner(status: os.stat_result) -> str:
    try:
        return f"{pwd.getpwuid(status.st_uid).pw_name}:{grp.getgrgid(status.st_gid).gr_name}"
    except KeyError:
        return f"{status.st_uid}:{status.st_gid}"
