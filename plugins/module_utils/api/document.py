"""Turns the bytes of a kubeconfig into data, within limits, and never quotes them in an error."""

from __future__ import annotations

import codecs
import json
import re
from typing import Any

from ..errors import KubeError
from ..system import commands

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep."
_TOO_MANY = f"it holds more than {MAX_VALUES} values, counting what its aliases stand for."


class Unsupported(KubeError):
    """The kubeconfig may be sound, but cannot be used here however long one waits."""


def decode(content: bytes) -> str:
    """Return the text of a file that any common editor or shell has saved."""
    if len(content) > MAX_BYTES:
        raise KubeError(f"it is larger than {MAX_BYTES >> 20} MiB.")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise KubeError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def parse(text: str, path: str) -> Any:
    """Read JSON; else YAML, with PyYAML or failing that with kubectl, which reads `path` itself."""
    try:
        return _from_json(text)
    except ValueError:
        pass
    try:
        return _from_pyyaml(text)
    except ImportError:
        return _from_kubectl(path)


def _from_json(text: str) -> Any:
    try:
        data = json.loads(text)
    except RecursionError:
        raise KubeError(_TOO_DEEP) from None
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, (dict, list)))
        level = [child for group in groups for child in group]
    if level:
        raise KubeError(_TOO_DEEP)
    return data


def _from_pyyaml(text: str) -> Any:
    import yaml

    try:
        check_yaml_size(text)
        # Like kubectl, take the first document.
        return next(yaml.safe_load_all(text), None)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three out for a bad date or a value that does not fit its tag.
        mark = getattr(error, "problem_mark", None)
        raise KubeError(_malformed(mark.line + 1 if mark else None)) from None


def check_yaml_size(text: str) -> None:
    """Count values as if every alias were written out, before anything is built."""
    import yaml

    total = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # What holds itself has no end.
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 1)
        else:
            total += 1
        if len(unclosed) > MAX_DEPTH:
            raise KubeError(_TOO_DEEP)
        if total > MAX_VALUES:
            raise KubeError(_TOO_MANY)


def _from_kubectl(path: str) -> Any:
    kubectl = commands.which("kubectl")
    if not kubectl:
        raise Unsupported(
            "it is not JSON, and this host has nothing that reads YAML. "
            "Install PyYAML (python3-yaml or python3-pyyaml) or kubectl."
        )
    # Not through standard input: wrappers around kubectl read the file once before it does.
    done = commands.attempt([kubectl, "config", "view", "--raw", "-o", "json", "--kubeconfig", path], 10)
    if done.returncode in (124, 127):
        raise KubeError(f"kubectl did not read it: {commands.tail(done.stderr, 1)}")
    try:
        return _from_json(done.stdout)
    except ValueError:
        line = re.search(r"yaml: line ([0-9]+)", done.stderr)
        raise KubeError(_malformed(line[1]) if line else "kubectl does not take it for a kubeconfig.") from None


def _malformed(line: object) -> str:
    return f"it is neither JSON nor valid YAML{f' (line {line})' if line else ''}."
