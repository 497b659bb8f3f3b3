"""Finds and installs the upgrades of the system's packages. None is removed, and edited files stay."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import KubeError, some_of
from ..host import holds, packages
from ..model.change import Key
from ..poller import Deadline
from ..system.changes import Changes
from ..system.commands import attempt, tail
from ..system.files import write_text

_APT_LISTS = "/var/lib/apt/lists"
_APT_UPDATE = ("update", "--quiet", "--option=APT::Update::Error-Mode=any")
_KEEP_FILES = ("--force-confdef", "--force-confold")
_APT_UPGRADE = ("upgrade", "--with-new-pkgs", "--yes", "--quiet", *(f"-oDpkg::Options::={o}" for o in _KEEP_FILES))
# Other packages hook into an update, and write stamps and databases of their own.
_APT_APART = """\
Dir::State::Lists "{0}/lists";
Dir::Cache "{0}";
Dir::Log "{0}";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""
_APT_LINE = re.compile(r"(?m)^Inst (\S+) (?:\[(\S+)\] )?\((\S+)")
# A long name has the rest of its row on the next line.
_DNF_LINE = re.compile(r"(?m)^(\S+\.\w+)\s+(\S+-\S+)\s+\S+ *$")
_DNF = ("dnf", "--quiet", "--refresh", "--setopt=*.skip_if_unavailable=False", f"--exclude={','.join(holds.NAMES)}")
_DNF_HAS_UPGRADES = 100


@dataclass(frozen=True)
class Source:
    os_family: str | None
    proxy: dict[str, str]
    lock_timeout: int
    timeout: int


def pending(source: Source) -> list[Key]:
    """Ask the repositories, with indexes of its own, so that the host's stay as they are."""
    with tempfile.TemporaryDirectory(prefix="baremetal-kube-", dir="/var/tmp") as scratch:
        if _tool(source) == "dnf":
            return _of_dnf(source, *(f"--setopt={name}={scratch}" for name in ("cachedir", "logdir", "persistdir")))
        # apt downloads as a user of its own, and only what is newer than these copies.
        os.chmod(scratch, 0o755)
        shutil.copytree(_APT_LISTS, f"{scratch}/lists", ignore=shutil.ignore_patterns("lock", "partial", "auxfiles"))
        write_text(f"{scratch}/apt.conf", _APT_APART.format(scratch))
        return _of_apt(source, f"--config-file={scratch}/apt.conf")


def install(source: Source, planned: Sequence[Key], is_binding: bool, changes: Changes) -> None:
    is_dnf = _tool(source) == "dnf"
    if not is_dnf and attempt(["dpkg", "--audit"]).stdout.strip():
        finish = ["dpkg", *_KEEP_FILES, "--configure", "--pending"]
        changes.do("finish an interrupted installation of packages", lambda: _run(source, finish))
    found = planned if changes.check_mode else _of_dnf(source) if is_dnf else _of_apt(source)
    if is_binding and (new := [f"{key.name} {key.after}" for key in found if key not in planned]):
        raise KubeError(f"kube_approved_plan does not have {some_of(new)}, which the repositories now offer.")
    if found:
        command = [*_DNF, "upgrade", "--assumeyes"] if is_dnf else ["apt-get", *_APT_UPGRADE]
        changes.do(words(found), lambda: _run(source, command), keys=found)


def words(found: Sequence[Key]) -> str:
    return f"upgrade packages: {some_of([key.name for key in found])}"


def _tool(source: Source) -> str:
    if tool := packages.manager(source.os_family):
        return tool
    raise KubeError("kube_maintenance_packages is true, and this host has neither apt nor dnf.")


def _run(source: Source, command: list[str], also_well: int = 0) -> subprocess.CompletedProcess[str]:
    done = packages.apt(command, Deadline(source.lock_timeout), source.proxy, source.timeout)
    if done.returncode not in (0, also_well):
        raise KubeError(f"Cannot upgrade the packages. {command[0]} says:\n{tail(done.stderr or done.stdout)}")
    return done


def _of_apt(source: Source, *options: str) -> list[Key]:
    _run(source, ["apt-get", *options, *_APT_UPDATE])
    listed = _run(source, ["apt-get", *options, "--simulate", *_APT_UPGRADE]).stdout
    found = [Key(name, before or None, after) for name, before, after in sorted(_APT_LINE.findall(listed))]
    if ours := [key.name for key in found if key.name in holds.NAMES]:
        raise KubeError(f"An upgrade of the packages would replace Kubernetes. Run `apt-mark hold {' '.join(ours)}`.")
    return found


def _of_dnf(source: Source, *options: str) -> list[Key]:
    listed = _run(source, [*_DNF, *options, "check-update"], _DNF_HAS_UPGRADES).stdout
    rows = _run(source, ["rpm", "--query", "--all", "--queryformat=%{NAME}.%{ARCH} %{EVR}\\n"]).stdout
    installed = dict(row.partition(" ")[::2] for row in sorted(rows.splitlines()))
    return [Key(name, installed.get(name), after) for name, after in sorted(set(_DNF_LINE.findall(listed)))]
