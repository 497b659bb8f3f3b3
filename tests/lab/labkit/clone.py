"""Copying a host's disk in a fraction of a second, on a file system without reflinks.

Programs and image layers are nearly all of its bytes. They are replaced and never written in place, so the copy gets a
hard link to each. `stamps` lets the caller prove that this held.
"""

import os
import shutil
import stat

_LARGE = 2**20
_BLOBS = "/io.containerd.content.v1.content/blobs/"


def tree(source, target):
    """Copy a directory with its owners, times, whiteouts and extended attributes. Return the paths that are shared."""
    status = os.lstat(source)
    shared = []
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(target)
        for name in os.listdir(source):
            shared += tree(f"{source}/{name}", f"{target}/{name}")
    elif stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
    elif not stat.S_ISREG(status.st_mode):
        os.mknod(target, status.st_mode, status.st_rdev)
    elif status.st_size >= _LARGE and (status.st_mode & stat.S_IXUSR or _BLOBS in str(source)):
        os.link(source, target)
        return [str(target)]
    else:
        shutil.copyfile(source, target)
    os.lchown(target, status.st_uid, status.st_gid)
    shutil.copystat(source, target, follow_symlinks=False)
    return shared


def stamps(files):
    """What a write, a chmod or a chown of each file would change."""
    found = {file: os.stat(file) for file in files}
    return {file: [s.st_size, s.st_mtime_ns, s.st_mode, s.st_uid, s.st_gid] for file, s in found.items()}
