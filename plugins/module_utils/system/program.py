"""Packs code of the collection into an archive that a unit on the node runs with no controller."""

from __future__ import annotations

import inspect
import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib.util import resolve_name

from .changes import Changes
from .files import replacing

_ROOT = __name__.rsplit(".", 2)[0]
_PACKAGE = "baremetal_kube"
_IMPORT = re.compile(r"(?m)^from (\.[\w.]*) import (\([^)]*\)|.*)")
_SYSTEM_PYTHON = "/usr/bin/python3"


def archive(main: Callable[[], None]) -> bytes:
    """Return a function's module and all that it imports. The same code gives the same bytes."""
    sources: dict[str, str] = {}
    waiting = [main.__module__]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = inspect.getsource(sys.modules[name])
            waiting += _imports(name, sources[name])

    entries = {"__main__.py": f"from {_own_name(main.__module__)} import {main.__name__}\n\n{main.__name__}()\n"}
    for name, source in sources.items():
        path = _own_name(name).replace(".", "/")
        entries |= {f"{os.path.dirname(path)}/__init__.py": "", f"{path}.py": source}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for path, source in sorted({f"{_PACKAGE}/__init__.py": "", **entries}.items()):
            packed.writestr(zipfile.ZipInfo(path), source)
    return content.getvalue()


def _own_name(module: str) -> str:
    return _PACKAGE + module.removeprefix(_ROOT)


def _imports(importer: str, source: str) -> Iterator[str]:
    for relative, names in _IMPORT.findall(source):
        origin = resolve_name(relative, importer.rpartition(".")[0])
        if hasattr(sys.modules[origin], "__path__"):
            yield from (f"{origin}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", names))
        else:
            yield origin


def put(path: str, content: bytes | None, changes: Changes) -> None:
    """Write or remove a file that only root reads, and that no diff shows."""
    try:
        with open(path, "rb") as stream:
            present = stream.read()
    except FileNotFoundError:
        present = None
    if content is None and present is not None:
        changes.do(f"remove {path}", lambda: os.unlink(path), path)
    elif content is not None and content != present:
        changes.do(f"install {path}", lambda: install(path, content), path)


def install(path: str, content: bytes) -> None:
    with replacing(path, 0o600) as stream:
        stream.write(content)


def command(path: str) -> list[str]:
    """Ansible may have found Python under a name with its version, which the next release of the system lacks."""
    is_systems = os.path.realpath(_SYSTEM_PYTHON) == os.path.realpath(sys.executable)
    return [_SYSTEM_PYTHON if is_systems else sys.executable, "-I", "-S", path]


def exec_start(path: str) -> str:
    python, *arguments = command(path)
    return f'ExecStart="{python}" {" ".join(arguments)}'
