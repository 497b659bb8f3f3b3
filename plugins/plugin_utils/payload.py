"""The collection's node-side code, as the module `node` gets it.

Ansible would parse all of it for each module in a run, and a host would compile it and Ansible's own library at each
call. That is most of the time of a run that changes little. So it is compiled once, here. A host whose Python has
another minor version passes the bytecode over, and compiles the source beside it.
"""

from __future__ import annotations

import base64
import fcntl
import importlib.util
import io
import marshal
import os
import zipfile
from pathlib import Path

from ansible import constants

_SOURCES = Path(__file__).parents[1] / "module_utils"
_PACKAGE = Path("baremetal_kube")
# Of PEP 552: the bytecode is not checked against its source.
_UNCHECKED = (1).to_bytes(4, "little")


def code() -> str:
    """The first fork to ask builds it for the others."""
    with open(os.path.join(constants.DEFAULT_LOCAL_TMP, "baremetal-kube.code"), "a+", encoding="ascii") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        if not stream.seek(0, os.SEEK_END):
            stream.write(base64.b64encode(archive()).decode())
        stream.seek(0)
        return stream.read()


def archive() -> bytes:
    sources = {_PACKAGE / path.relative_to(_SOURCES.parent): path.read_bytes() for path in _SOURCES.rglob("*.py")}
    packages = {_PACKAGE, *(path.parent for path in sources)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for package in packages:
            packed.writestr(f"{package}/__init__.py", "")
        for path, source in sources.items():
            header = importlib.util.MAGIC_NUMBER + _UNCHECKED + importlib.util.source_hash(source)
            packed.writestr(str(path), source)
            packed.writestr(f"{path}c", header + marshal.dumps(compile(source, path, "exec", dont_inherit=True)))
    return content.getvalue()
