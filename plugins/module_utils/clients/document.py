"""Turns the bytes of a kubeconfig into data, within limits, and never quotes them in an error."""

from __future__ import annotations

import json
import re
from typing import Any

from ..errors import KubeError
from ..system import commands
from ..text import decode
from . import machine_yaml

MAX_DEPTH = 32
MAX_VALUES = 100_000

FENCED = "It begins with ```, as copied from Markdown. Remove the first and the last line."
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep."
_TOO_MANY = f"it holds more than {MAX_VALUES} values, counting what its aliases stand for."


class Unsupported(KubeError):
    """The kubeconfig may be sound, but cannot be used here however long one waits."""


def parse(content: bytes, path: str) -> Any:
    """Read JSON, or YAML with PyYAML. Without it, a form other than kubeadm's takes kubectl, which reads `path`."""
    try:
        return _from_json(content)
    except ValueError:
        pass
    try:
        return _from_pyyaml(content)
    except ImportError:
        pass
    try:
        return machine_yaml.load(content.decode("utf-8-sig"))
    except (UnicodeDecodeError, machine_yaml.OtherForm):
        return _from_kubectl(path)


def pasted(text: str) -> str | None:
    """Name what copying from a web page or a chat has left in YAML text, if anything."""
    if text.lstrip().startswith("```"):
        return FENCED
    if space := re.search(r"(?m)^ *(?:- )?(?:-|[\w./-]+:)?[\xa0\u2000-\u200b\u3000]", text):
        # YAML would take it for part of a word, and so change the structure without an error.
        line = text.count("\n", 0, space.start()) + 1
        return f"Line {line} has U+{ord(space[0][-1]):04X} in place of a plain space."
    return None


def unreadable(content: str | bytes) -> KubeError:
    """Say why PyYAML takes something for no text at all."""
    try:
        if isinstance(content, bytes):
            decode(content)
    except KubeError as error:
        return error
    return KubeError("It holds control characters, which YAML does not allow.")


def is_deeper(data: Any, depth: int) -> bool:
    """Tell whether JSON data has a value under more than `depth` lists and mappings."""
    level = [data]
    for _ in range(depth + 1):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, (dict, list)))
        if not (level := [child for group in groups for child in group]):
            return False
    return True


def _from_json(text: str | bytes) -> Any:
    try:
        data = json.loads(text, parse_int=str, parse_float=str)
    except RecursionError:
        raise KubeError(_TOO_DEEP) from None
    if is_deeper(data, MAX_DEPTH):
        raise KubeError(_TOO_DEEP)
    return data


def _from_pyyaml(content: bytes) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """A name or a password that looks like a number or a date is text."""

        def construct_word(self, node: yaml.ScalarNode) -> Any:
            return self.construct_scalar(node)

    for tag in ("int", "float", "timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_word)
    try:
        check_yaml_size(content)
        # Like kubectl, take the first document.
        return next(yaml.load_all(content, Loader), None)
    except yaml.reader.ReaderError:
        raise unreadable(content) from None
    except (yaml.YAMLError, ValueError, LookupError, OverflowError) as error:
        # PyYAML lets the last three out for a bad escape or a value that does not fit its tag.
        mark = getattr(error, "problem_mark", None)
        is_tab = mark and mark.buffer and mark.buffer[mark.pointer] == "\t"
        cause = " It has a tab there, where YAML takes only spaces." if is_tab else ""
        raise KubeError(_malformed(mark.line + 1 if mark else None) + cause) from None


def check_yaml_size(text: str | bytes) -> None:
    """Count values and levels as if every alias were written out, before anything is built."""
    import yaml

    total = 0
    # The values and the levels of what each anchor stands for.
    anchors: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int]] = []
    # For the top and for each unclosed collection, the most levels that one of its children has.
    levels = [0]
    for event in yaml.parse(text, yaml.SafeLoader):
        values, height = 1, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            levels.append(0)
            anchors[event.anchor] = (MAX_VALUES, 0)  # What holds itself has no end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            values, height = 0, levels.pop() + 1
            anchors[anchor] = (total - start, height)
        elif isinstance(event, yaml.AliasEvent):
            values, height = anchors.get(event.anchor, (1, 0))
        total += values
        levels[-1] = max(levels[-1], height)
        if total > MAX_VALUES:
            raise KubeError(_TOO_MANY)
        if len(unclosed) + height > MAX_DEPTH:
            raise KubeError(_TOO_DEEP)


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
