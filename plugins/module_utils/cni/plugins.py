"""The plugin binaries that the conflist needs: asked what they support, and linked on request."""

from __future__ import annotations

import json
import os
import tempfile
from functools import partial

from ..errors import KubeError
from ..findings import Findings
from ..system import commands
from ..system.changes import Changes
from ..system.files import write_link

DEFAULT_DIRECTORY = "/opt/cni/bin"
IN_CONFLIST = ("bridge", "host-local", "portmap")
# The runtime calls loopback by itself.
LINKED = (*IN_CONFLIST, "loopback")


def supported_versions(program: str, name: str) -> list[str]:
    """Ask a program which CNI versions it speaks when called as `name`, as a multi-call binary must be."""
    with tempfile.TemporaryDirectory() as scratch:
        alias = os.path.join(scratch, name)
        os.symlink(os.path.abspath(program), alias)
        done = commands.attempt([alias], 10, '{"cniVersion": "1.0.0"}', {"CNI_COMMAND": "VERSION"})
    try:
        versions = json.loads(done.stdout)["supportedVersions"]
    except (ValueError, LookupError, TypeError):
        versions = None
    if done.returncode or not isinstance(versions, list):
        said = commands.tail(done.stderr or done.stdout, 2).replace(alias, program) or "no output"
        raise KubeError(f"{program} does not answer as the CNI plugin {name} ({said}). Reinstall it.")
    return [str(version) for version in versions]


def _check_version(program: str, name: str, cni_version: str) -> None:
    versions = supported_versions(program, name)
    if cni_version not in versions:
        raise KubeError(
            f"{program} as {name} supports CNI {', '.join(versions)}, but cni_version is {cni_version}. "
            "Choose one of those, or install newer plugins."
        )


def _is_there(option: str, program: str, findings: Findings, changes: Changes) -> bool:
    if os.path.isfile(program) and os.access(program, os.X_OK):
        return True
    text = f"{program} {'is not an executable file' if os.path.exists(program) else 'does not exist'}."
    if changes.check_mode:
        changes.warn(f"{option}: {text} The real run fails unless an earlier task installs it.")
    else:
        findings.problem(option, f"{text} Install the CNI plugins there first.")
    return False


def _needs_link(path: str, target: str, force: bool, changes: Changes) -> bool:
    if os.path.realpath(path) == os.path.realpath(target):
        return False
    if os.path.islink(path) or not os.path.exists(path):
        return True
    if os.path.isdir(path):
        raise KubeError(f"{path} is a directory, where a link to {target} belongs. Remove it.")
    if not force:
        changes.warn(f"{path} is a real file, so it is kept. Set force_links to replace it with a link.")
    return force


def plan(
    directory: str, multicall: str | None, force: bool, cni_version: str, findings: Findings, changes: Changes
) -> list[str]:
    """Check the plugins as they will be once linked, and return the links that must be made."""
    links = []
    target_is_there = multicall and _is_there("multicall_binary", multicall, findings, changes)
    for name in LINKED:
        path = os.path.join(directory, name)
        if multicall and findings.check("bin_dir", _needs_link, path, multicall, force, changes):
            links.append(path)
            if target_is_there and name in IN_CONFLIST:
                findings.check("multicall_binary", _check_version, multicall, name, cni_version)
        elif name in IN_CONFLIST and _is_there("bin_dir", path, findings, changes):
            findings.check("bin_dir", _check_version, path, name, cni_version)
    return links


def link(paths: list[str], target: str, changes: Changes) -> None:
    for path in paths:
        changes.do(f"link {path} to {target}", partial(write_link, path, target), path)
