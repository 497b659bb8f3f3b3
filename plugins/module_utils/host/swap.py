"""Swap, now and at the next boot."""

from __future__ import annotations

import functools
import os
import stat

from ..errors import KubeError
from ..system import systemd
from ..system.changes import Changes, File
from ..system.commands import attempt, run
from ..system.files import read_text

_FSTAB = "/etc/fstab"
_SWAP_SERVICES = ("dphys-swapfile.service", "zram-config.service", "zramswap.service")


def active() -> list[str]:
    return [line.split()[0] for line in (read_text("/proc/swaps") or "").splitlines()[1:] if line.strip()]


def _mounts_swap(line: str) -> bool:
    fields = line.split()
    return fields[2:3] == ["swap"] and not fields[0].startswith("#") and "noauto" not in "".join(fields[3:4])


def without_swap(fstab: str) -> str:
    """Comment out the swap entries and keep every other byte."""
    return "".join(f"# baremetal.kube: {line}" if _mounts_swap(line) else line for line in fstab.splitlines(True))


def _unit_files() -> dict[str, str]:
    listing = attempt(["systemctl", "list-unit-files", "--no-legend", "*.swap", "swap.target", *_SWAP_SERVICES])
    return {columns[0]: columns[1] for columns in map(str.split, listing.stdout.splitlines()) if columns[1:]}


def _boot_units(units: dict[str, str]) -> list[str]:
    generated_counts = units.get("swap.target") != "masked"
    return [
        name
        for name, status in units.items()
        if name != "swap.target" and (status == "enabled" or (status == "generated" and generated_counts))
    ]


def at_boot() -> list[str]:
    """Name whatever would turn swap on at the next boot."""
    in_fstab = any(map(_mounts_swap, (read_text(_FSTAB) or "").splitlines()))
    units = _boot_units(_unit_files())
    return [_FSTAB, *units] if in_fstab else units


def disable(changes: Changes) -> None:
    units, fstab, devices = _unit_files(), read_text(_FSTAB) or "", active()
    boot_units = _boot_units(units)
    if devices:
        changes.do(f"turn off swap on {', '.join(devices)}", _swap_off)
    if without_swap(fstab) != fstab:
        changes.put(File(_FSTAB, without_swap(fstab), stat.S_IMODE(os.stat(_FSTAB).st_mode), shared=True))
    for name in boot_units:
        if units[name] == "enabled":
            changes.do(f"disable {name}", functools.partial(systemd.systemctl, "disable", "--", name))
    if (devices or boot_units) and units.get("swap.target") != "masked":
        # Generators (GPT partitions, zram) hang their units on this target.
        changes.do("mask swap.target", lambda: systemd.systemctl("mask", "swap.target"))


def _swap_off() -> None:
    run(["swapoff", "--all"], timeout=600)
    if active():
        raise KubeError(f"Swap is still on after swapoff: {', '.join(active())}.")
