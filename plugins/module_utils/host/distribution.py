"""Which Linux distribution a host runs, and whether the collection is written for it."""

from __future__ import annotations

from ..model.observed import Distribution
from ..system import environment
from ..system.files import read_text

FAMILIES = ("debian", "el")
SUPPORTED = "Debian 12 and 13, Ubuntu 22.04 and 24.04, and EL 9 and 10"

_OS_RELEASE = ("/etc/os-release", "/usr/lib/os-release")
_RELEASES = {
    "debian": ("12", "13"),
    "ubuntu": ("22.04", "24.04"),
    **dict.fromkeys(("almalinux", "centos", "ol", "rhel", "rocky"), ("9", "10")),
}
_FAMILY_OF = {"debian": "debian", "ubuntu": "debian", "centos": "el", "fedora": "el", "rhel": "el"}


def observe() -> Distribution:
    return describe(next(filter(None, map(read_text, _OS_RELEASE)), ""))


def describe(os_release: str) -> Distribution:
    """Return the distribution's name, its family if it tells of one, and whether it is a supported release."""
    fields = environment.variables(os_release)
    name, version = fields.get("ID", ""), fields.get("VERSION_ID", "")
    kin = [name, *fields.get("ID_LIKE", "").split()]
    return {
        "name": fields.get("PRETTY_NAME") or f"{name} {version}".strip() or "a Linux that does not name itself",
        "family": next((_FAMILY_OF[each] for each in kin if each in _FAMILY_OF), None),
        "supported": any(f"{version}.".startswith(f"{release}.") for release in _RELEASES.get(name, ())),
    }
