"""Debian packages. Only `install` touches the machine's own apt state."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from labkit import cache
from labkit.shell import LabError, call


def install(*names):
    """Install those of the packages that this machine lacks."""
    query = ("dpkg-query", "--show", "--showformat=${db:Status-Status}")
    if missing := [name for name in names if call(*query, name, check=False).stdout != "installed"]:
        # A source that is out of reach matters only if the install needs it.
        call("apt-get", "update", check=False)
        call("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *missing)


def mmdebstrap(suite, target, *options):
    call(
        "mmdebstrap",
        "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
        # A caching mirror may hold a Release file past its date. Signatures are still checked.
        '--aptopt=Acquire::Check-Valid-Until "false"',
        *options,
        suite,
        target,
    )


def packages(suite, names):
    """Return a directory with the .deb files of `names` and of all they depend on."""

    def build(target):
        mmdebstrap(
            suite,
            "/dev/null",
            "--variant=extract",
            f"--include={','.join(names)}",
            f"--extract-hook=sync-out /var/cache/apt/archives {shlex.quote(str(target))}",
        )

    return cache.directory(f"debs-{suite}-{'+'.join(names)}", build)


def copy_programs(debs, package, version, pattern, target):
    """Copy the files of one package that match `pattern`, if it has the expected upstream version."""
    (deb,) = debs.glob(f"{package}_*.deb")
    found = call("dpkg-deb", "--field", deb, "Version").stdout.strip()
    if not re.match(rf"(\d+:)?{re.escape(version)}[-+~]", found):
        raise LabError(
            f"The lab expects {package} {version}, but Debian now has {found}. "
            f"Update the version in tests/lab/labkit/programs.py, and delete {debs}."
        )
    with tempfile.TemporaryDirectory() as scratch:
        call("dpkg-deb", "--extract", deb, scratch)
        for path in Path(scratch).glob(pattern):
            shutil.copy(path, target)
