"""The collection's node-side code, as the module `node` gets it.

Ansible would parse all of it for each module in a run, and a host would compile it and Ansible's own library at each
call. That is most of the time of a run that changes little. So it is compiled once, by this file run as a program.
"""

import base64
import fcntl
import importlib.util
import marshal
import subprocess
import sys
import zlib
from pathlib import Path

_PLUGINS = Path(__file__).parents[1]


def _result() -> Path:
    from ansible import constants

    return Path(constants.DEFAULT_LOCAL_TMP, "baremetal-kube.code")


def begin() -> subprocess.Popen[bytes]:
    """Start the program, which holds the lock until it ends."""
    with _result().open("wb") as output:
        fcntl.flock(output, fcntl.LOCK_EX)
        return subprocess.Popen([sys.executable, "-I", "-S", __file__], stdin=subprocess.DEVNULL, stdout=output)


def code() -> str:
    """Wait for the program to end, and return what it wrote."""
    with _result().open("a+", encoding="ascii") as stream:
        fcntl.flock(stream, fcntl.LOCK_SH)
        stream.seek(0)
        return stream.read() or build()


def build() -> str:
    """Each module's source, and its bytecode for a host that has this version of Python."""
    modules = {}
    for path in (_PLUGINS / "module_utils").rglob("*.py"):
        own, source = "baremetal_kube" / path.relative_to(_PLUGINS), path.read_bytes()
        compiled = marshal.dumps(compile(source, own, "exec", dont_inherit=True))
        modules[".".join(own.with_suffix("").parts)] = (zlib.compress(source, 1), zlib.compress(compiled, 1))
    # Every Python 3 reads this version of the format.
    return base64.b64encode(marshal.dumps((importlib.util.MAGIC_NUMBER, modules), 4)).decode()


if __name__ == "__main__":
    sys.stdout.write(build())
