"""Turns a host's variables into Settings, once, gathering every problem."""

from __future__ import annotations

import dataclasses
import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from . import kubespray, parsers
from .variables import PREFIX, Settings

PARSERS = {PREFIX + field.name: field.metadata["parse"] for field in dataclasses.fields(Settings)}

# Where Ansible puts the `b` of -e "list=a, b".
_LEFT_OVER = "_raw_params"
_QUOTE = """A value with spaces needs quotes of its own, as in -e 'name="a, b"'."""
_COMMENT = re.compile(r"[ \t]#")


def _doubt(name: str, value: Any) -> str | None:
    """Name what Ansible may have made of a value before it came here."""
    if name == "kube_proxy_mode" and value is None:
        return "is null, so the default applies. INI reads None as null: for no kube-proxy, write none."
    if isinstance(value, str) and value.endswith(",") and "\n" not in value:
        return f"ends in a comma, so -e or an INI host line may have cut it at a space. {_QUOTE}"
    return None


def _parsed(name: str, value: Any, findings: Findings) -> Any:
    """INI leaves a comment after a value as part of it, unless the value is a Python literal."""
    parse = PARSERS[name]
    comment = isinstance(value, str) and "\n" not in value.strip() and _COMMENT.search(value)
    if not comment:
        return parse(value)
    try:
        whole = parse(value)
    except KubeError as error:
        try:
            return parse(parsers.unquoted(value[: comment.start()]))
        except KubeError:
            raise error from None
    if isinstance(whole, str) and _COMMENT.search(whole):
        findings.warn(f"{name} holds # after a space, which is read as part of the value and not as a comment.")
    return whole


def _concerns_us(name: str) -> bool:
    return name.lower().startswith(PREFIX) or name.lower() in kubespray.PROTECTIONS or name == _LEFT_OVER


def _judge_stranger(name: str, value_of: Callable[[str], object], settings: Settings, findings: Findings) -> None:
    """INI keeps the letter case of a name, and people write variables in capitals."""
    lower = name.lower()
    if name == _LEFT_OVER:
        findings.warn(f"-e was given words that belong to no variable, and Ansible dropped them. {_QUOTE}")
    elif lower in kubespray.NAMES:
        findings.problem(f"{name} is Kubespray's name, and has no effect here. Use {kubespray.NAMES[lower]}.")
    elif lower == "etcd_data_dir" and settings.etcd_external:
        # It is meant for whatever runs that etcd.
        return
    elif lower in kubespray.PROTECTIONS:
        with findings.about(f"{name} is Kubespray's name, and has no effect here. Remove it"):
            value = parsers.unwrapped(value_of(name))
            if problem := kubespray.problem(name, _COMMENT.split(value)[0] if isinstance(value, str) else value):
                findings.problem(problem)
    elif near := difflib.get_close_matches(lower, PARSERS, n=1, cutoff=0.88):
        findings.warn(f"{name} is not a variable of baremetal.kube. Did you mean {near[0]}?")


def read(names: Iterable[str], value_of: Callable[[str], object], findings: Findings) -> Settings:
    """A variable with a problem keeps its default. None and empty text, as from a survey, mean unset."""
    values, found = {}, sorted(name for name in names if isinstance(name, str) and _concerns_us(name))
    for name in (name for name in found if name in PARSERS):
        with findings.about(name):
            value = parsers.unwrapped(value_of(name))
            if doubt := _doubt(name, value):
                findings.warn(f"{name} {doubt}")
            if not parsers.is_blank(value):
                values[name.removeprefix(PREFIX)] = _parsed(name, value, findings)
    settings = Settings.of(values)
    for name in (name for name in found if name not in PARSERS):
        _judge_stranger(name, value_of, settings, findings)
    return settings
