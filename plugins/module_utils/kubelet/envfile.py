"""Keeps the kubelet's flags in one variable of an environment file, and leaves the rest of it be."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import KubeError
from ..findings import Findings
from ..options import file_mode
from ..system import environment, resolver
from ..system.changes import Changes, File
from ..system.files import read_text
from . import flags as kubelet_flags

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "path": {"type": "path", "required": True},
    "variable": {"type": "str", "default": "KUBELET_EXTRA_ARGS"},
    "kubernetes_version": {"type": "raw"},
    "node_name": {"type": "str"},
    "node_ips": {"type": "list", "elements": "str"},
    "address": {"type": "str"},
    "labels": {"type": "dict"},
    "taints": {"type": "list", "elements": "raw"},
    "register_with_taints": {"type": "bool", "default": True},
    "runtime": {"type": "str", "choices": ["containerd", "crio"]},
    "cri_socket": {"type": "str"},
    "resolv_conf": {"type": "str", "default": "auto"},
    "cloud_provider": {"type": "str"},
    "extra_args": {"type": "dict"},
    "secret_args": {"type": "str", "no_log": True},
    "mode": {"type": "raw"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}
DEFAULTS = {name: option.get("default") for name, option in ARGUMENT_SPEC.items()}

# Linux starts no program that has a longer string in its environment.
_MAX_VARIABLE_BYTES = 128 * 1024 - 1
_DIALECTS = (False, True)


def gives(text: str, variable: str, flags: Sequence[str]) -> bool:
    """Tell whether every systemd, old or new, makes exactly these arguments of `$variable`."""
    values = (environment.variables(text, dialect).get(variable) for dialect in _DIALECTS)
    return all(value is not None and environment.split(value) == list(flags) for value in values)


def _others(text: str, variable: str) -> list[dict[str, str]]:
    return [
        {name: value for name, value in environment.variables(text, dialect).items() if name != variable}
        for dialect in _DIALECTS
    ]


def _own_assignments(text: str, variable: str) -> list[environment.Assignment]:
    found = list(environment.assignments(text))
    if found and found[-1].unclosed:
        line = text.count("\n", 0, found[-1].start) + 1
        raise KubeError(f"A quote on line {line} is never closed, so it swallows the rest. Close it.")
    return [assignment for assignment in found if assignment.name == variable]


def with_flags(text: str, variable: str, flags: Sequence[str]) -> str:
    """Return the text in which the variable holds these flags: unchanged, edited in place, or extended."""
    if gives(text, variable, flags):
        return text
    line = environment.assign(variable, environment.join(flags))
    newline = "\r\n" if text.endswith("\r\n") else "\n"
    candidates = [
        text[: own.start] + line + (text[own.end :] or newline) for own in _own_assignments(text, variable)[-1:]
    ]
    ended = text if text.endswith("\n") or not text else text + newline
    # An empty line stops a last line that ends in a backslash from running on.
    candidates += [ended + line + newline, ended + newline + line + newline]
    for candidate in candidates:
        if gives(candidate, variable, flags) and _others(candidate, variable) == _others(text, variable):
            return candidate
    raise KubeError("Versions of systemd read it differently. Remove the backslash that ends a comment.")


def without_variable(text: str, variable: str) -> str:
    if variable not in environment.variables(text):
        return text
    result = text
    for own in reversed(_own_assignments(text, variable)):
        result = result[: own.start].rstrip(" \t") + re.sub(r"\A\r?\n", "", result[own.end :])
    if _others(result, variable) != _others(text, variable):
        raise KubeError("Versions of systemd read it differently. Remove the backslash that ends a comment.")
    return result


def _is_only(text: str, variable: str) -> bool:
    """Tell whether the text holds nothing but the variable: not even a comment."""
    own = [found for found in environment.assignments(text) if found.name == variable]
    return not (text[: own[0].start] + text[own[0].end :] if own else text).strip()


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise KubeError(f"{name!r} is not a variable name. Use letters, digits and '_', and no digit first.")
    return name


def _resolver_file(choice: str) -> str | None:
    if choice != "auto":
        return None if choice == "omit" else choice
    try:
        in_use = os.path.exists(resolver.RESOLVED_FILE) and resolver.resolved_running()
    except KubeError as error:
        raise KubeError(f"{error} Give omit or a path in place of auto.") from None
    return resolver.RESOLVED_FILE if in_use else None


def _flags(params: dict[str, Any], findings: Findings, changes: Changes) -> list[str]:
    options = {**params, "resolv_conf": findings.check("resolv_conf", _resolver_file, params["resolv_conf"])}
    flags = kubelet_flags.from_options(options, findings, changes.warn)
    size = len(f"{params['variable']}={environment.join(flags)}".encode(errors="replace"))
    if size > _MAX_VARIABLE_BYTES:
        findings.problem("extra_args", f"The flags take {size} bytes, and Linux allows {_MAX_VARIABLE_BYTES}.")
    return flags


def _check_encoding(path: str) -> None:
    """Refuse what systemd may reject, and what could not be written back as it was."""
    with open(path, "rb") as stream:
        for number, line in enumerate(stream, 1):
            if b"\0" in line or line.decode(errors="replace").encode() != line:
                raise KubeError(f"Line {number} is not UTF-8 text. Save the file as UTF-8.")


def _content(path: str, present: str | None, variable: str, flags: list[str] | None) -> str | None:
    """Return what the file should hold, or None if it should not exist. No flags means no variable."""
    try:
        if present is not None:
            _check_encoding(path)
        if flags is not None:
            return with_flags(present or "", variable, flags)
        rest = without_variable(present or "", variable)
    except KubeError as error:
        raise KubeError(f"Cannot edit {path}. {error}") from None
    return rest if rest.strip() else None


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """The step of the kubelet_envfile module."""
    path, variable, wanted = params["path"], params["variable"], params["state"] == "present"
    findings = Findings()
    findings.check("variable", _variable, variable)
    mode = None if params["mode"] is None else findings.check("mode", file_mode, params["mode"])
    flags = _flags(params, findings, changes) if wanted else None
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        findings.problem("path", f"{path!r} is not a regular file. Give one such as /etc/default/kubelet.")
        findings.stop_if_any("kubelet_envfile")
    present = read_text(path)
    content = findings.check("path", _content, path, present, variable, flags)
    findings.stop_if_any("kubelet_envfile")

    if ignored := environment.ignored(content or ""):
        changes.warn(
            f"systemd does not read {', '.join(ignored)} from {path}. "
            "Remove `export` before a name, and save the file without a byte order mark."
        )
    shown = list(map(kubelet_flags.masked, flags or []))
    if mode is None:
        # Another variable may be a secret, such as a proxy's password, which the mode protects.
        is_shared = present is not None and (not wanted or any(_others(present, variable)))
        mode = stat.S_IMODE(os.stat(path).st_mode) if is_shared else 0o644
        if shown != (flags or []):
            mode &= 0o700
    has_other_text = present is not None and content is not None and not _is_only(present, variable)
    changes.put(File(path, content, mode, directory_mode=0o700, shared=has_other_text))
    return {"flags": shown}


def shown_flags(options: Mapping[str, Any]) -> list[str]:
    """Return the flags that the module would, for options that name no resolver file."""
    flags = kubelet_flags.from_options({**options, "resolv_conf": None}, Findings(), warn=lambda text: None)
    return list(map(kubelet_flags.masked, flags))
