"""Other Pythons and other releases of ansible-core than those of .venv, fetched once into the lab's cache."""

import functools
import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from labkit import cache, paths
from labkit.shell import call

_PYTEST = ("hypothesis", "pytest", "pytest-ansible")


@dataclass(frozen=True)
class Toolchain:
    core: str
    # None is Debian's own, which any user can run.
    controller_python: str | None
    node_python: str
    with_pytest: bool = False

    def fetch(self):
        """Return a virtual environment with ansible-core and requirements.txt, and the nodes' Python."""
        return _controller(self), python(self.node_python)


# ansible-core 2.16 does not support nodes with Python 3.13.
OLDEST = Toolchain("ansible-core~=2.16.0", None, "3.9")
NEWEST = Toolchain("ansible-core", "3.13", "3.13")

# Its Python needs nothing of this machine, so a copy of it runs in the virtual machine.
WORKSTATION = Toolchain("ansible-core~=2.19.0", "3.13", "3.13")


def python(version):
    """Return the prefix of a Python with no libraries but its own, which runs wherever it is copied to."""

    def build(target):
        with tempfile.TemporaryDirectory(dir=cache.root()) as scratch:
            if shutil.which("micromamba"):
                prefix = Path(scratch, "prefix")
                channel = ("--channel=conda-forge", "--override-channels")
                call("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *channel, f"python={version}")
            else:
                _uv("python", "install", "--no-bin", "--install-dir", scratch, version)
                prefix = next(Path(scratch).glob("cpython-*")).resolve()
            unwanted = shutil.ignore_patterns("site-packages", "*.a")
            for part in ("bin", "lib"):
                shutil.copytree(prefix / part, target / part, symlinks=True, ignore=unwanted)

    return cache.directory(f"python-{version}", build)


@functools.cache
def _controller(toolchain):
    version = toolchain.controller_python
    interpreter = python(version) / "bin/python3" if version else "/usr/bin/python3"
    libraries = (paths.CHECKOUT / "requirements.txt").read_text()
    wanted = "\n".join([toolchain.core, libraries, *(_PYTEST if toolchain.with_pytest else ())])
    if toolchain.core == NEWEST.core:
        # Pinned afresh on each run, so that a new release gets a new entry in the cache.
        wanted = _uv("pip", "compile", "--no-header", "--no-annotate", "--python", interpreter, "-", input=wanted)

    def build(target):
        _uv("venv", "--relocatable", "--python", interpreter, target)
        _uv("pip", "install", "--compile-bytecode", "--python", target / "bin/python", "-r", "-", input=wanted)

    return cache.directory(f"controller-{hashlib.sha256(wanted.encode()).hexdigest()[:8]}", build)


def _uv(*arguments, **options):
    program = shutil.which("uv") or cache.root() / "uv/bin/uv"
    environment = {"SSL_CERT_FILE": "/etc/ssl/certs/ca-certificates.crt", **os.environ}
    return call(program, "--no-config", *arguments, env=environment, **options).stdout
