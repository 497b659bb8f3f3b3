"""Describes the file system that holds a directory, or would hold it."""

from __future__ import annotations

import fcntl
import os
import struct
from dataclasses import dataclass

from ..system.files import read_text

# XFS_IOC_FSGEOMETRY_V1, the size of its answer, where the flags are in it, and XFS_FSOP_GEOM_FLAGS_FTYPE.
_XFS_GEOMETRY, _XFS_SIZE, _XFS_FLAGS_AT, _XFS_FTYPE = 0x80705864, 112, 92, 1 << 16


@dataclass(frozen=True)
class Disk:
    mount_point: str
    kind: str
    free: int
    read_only: bool = False
    has_d_type: bool = True
    # Of the kernel's module, for a file system that is not part of the kernel.
    version: str = ""


def of(directory: str) -> Disk:
    path = os.path.realpath(directory)
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    usage = os.statvfs(path)
    mount_point, kind = _mount_of(path)
    return Disk(
        mount_point=mount_point,
        kind=kind,
        free=usage.f_bavail * usage.f_frsize,
        read_only=bool(usage.f_flag & os.ST_RDONLY),
        has_d_type=kind != "xfs" or _xfs_has_d_type(path),
        version=(read_text("/sys/module/zfs/version") or "").strip() if kind == "zfs" else "",
    )


def _mount_of(path: str) -> tuple[str, str]:
    """The kernel names the mount of an open directory, so one that another hides is never taken for it."""
    handle = os.open(path, os.O_PATH)
    try:
        details = dict(line.split(":\t", 1) for line in (read_text(f"/proc/self/fdinfo/{handle}") or "").splitlines())
    finally:
        os.close(handle)
    for line in (read_text("/proc/self/mountinfo") or "").splitlines():
        fields = line.split(" ")
        if fields[0] == details.get("mnt_id"):
            return fields[4].replace("\\040", " "), fields[fields.index("-") + 1]
    return path, "unknown"


def _xfs_has_d_type(path: str) -> bool:
    handle = os.open(path, os.O_RDONLY)
    try:
        geometry = fcntl.ioctl(handle, _XFS_GEOMETRY, bytes(_XFS_SIZE))
    finally:
        os.close(handle)
    return bool(struct.unpack_from("I", geometry, _XFS_FLAGS_AT)[0] & _XFS_FTYPE)
