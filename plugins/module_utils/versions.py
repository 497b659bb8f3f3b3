"""The one table of all that differs by Kubernetes or containerd version."""

from __future__ import annotations

import re
from typing import NamedTuple

from .errors import KubeError

Minor = tuple[int, int]


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @property
    def series(self) -> Minor:
        return (self.major, self.minor)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class Kubernetes(NamedTuple):
    kubeadm_api: str
    pause: str
    needs_crictl: bool = False
    refuses_cgroup_v1: bool = False
    has_nftables_proxy: bool = True


class Containerd(NamedTuple):
    config_version: int
    has_cni_bin_dirs: bool = False

    @property
    def imports_through_transfer(self) -> bool:
        """Whether `ctr images import` needs --local to do the work itself."""
        return self.config_version >= 3


KUBERNETES: dict[Minor, Kubernetes] = {
    (1, 30): Kubernetes("v1beta3", "3.9", needs_crictl=True, has_nftables_proxy=False),
    (1, 31): Kubernetes("v1beta4", "3.10"),
    (1, 32): Kubernetes("v1beta4", "3.10"),
    (1, 33): Kubernetes("v1beta4", "3.10"),
    (1, 34): Kubernetes("v1beta4", "3.10.1"),
    (1, 35): Kubernetes("v1beta4", "3.10.1", refuses_cgroup_v1=True),
    (1, 36): Kubernetes("v1beta4", "3.10.2", refuses_cgroup_v1=True),
    (1, 37): Kubernetes("v1beta4", "3.10.2", refuses_cgroup_v1=True),
}

CONTAINERD: dict[Minor, Containerd] = {
    (1, 6): Containerd(2),
    (1, 7): Containerd(2),
    (2, 0): Containerd(3),
    (2, 1): Containerd(3, has_cni_bin_dirs=True),
    (2, 2): Containerd(3, has_cni_bin_dirs=True),
    (2, 3): Containerd(4, has_cni_bin_dirs=True),
}

# The programs in the CNI plugins archive of every supported release.
OLDEST_CNI_PLUGINS = (1, 3)
CNI_PLUGINS = (
    "bandwidth",
    "dhcp",
    "dummy",
    "firewall",
    "host-device",
    "host-local",
    "ipvlan",
    "loopback",
    "macvlan",
    "portmap",
    "ptp",
    "sbr",
    "static",
    "tap",
    "tuning",
    "vlan",
    "vrf",
    "bridge",
)

# How many minor versions a kubelet may lag behind the API server.
KUBELET_SKEW = 3

# Flags that stop a kubelet from starting, by the first version without them.
REMOVED_KUBELET_FLAGS: dict[Minor, tuple[str, ...]] = {
    (1, 24): (
        "cni-bin-dir",
        "cni-cache-dir",
        "cni-conf-dir",
        "docker-endpoint",
        "experimental-dockershim-root-directory",
        "image-pull-progress-deadline",
        "network-plugin",
        "network-plugin-mtu",
    ),
    (1, 26): (
        "add-dir-header",
        "alsologtostderr",
        "log-backtrace-at",
        "log-dir",
        "log-file",
        "log-file-max-size",
        "logtostderr",
        "one-output",
        "skip-headers",
        "skip-log-headers",
        "stderrthreshold",
    ),
    (1, 27): ("container-runtime",),
    (1, 31): ("keep-terminated-pod-volumes",),
    (1, 34): ("cloud-config", "register-schedulable"),
    (1, 35): ("pod-infra-container-image",),
    (1, 37): (
        *("application-metrics-count-limit", "boot-id-file", "container-hints", "containerd", "containerd-namespace"),
        *("enable-load-reader", "event-storage-age-limit", "event-storage-event-limit", "global-housekeeping-interval"),
        *("log-cadvisor-usage", "machine-id-file"),
        *(f"storage-driver-{end}" for end in ("buffer-duration", "db", "host", "password", "secure", "table", "user")),
    ),
}

# Fields of the KubeletConfiguration that the oldest supported kubelet lacks, by the first version with them.
ADDED_KUBELET_FIELDS: dict[Minor, tuple[str, ...]] = {
    (1, 31): ("failCgroupV1",),
    (1, 32): ("crashLoopBackOff", "singleProcessOOMKill"),
    (1, 33): (
        "imagePullCredentialsVerificationPolicy",
        "mergeDefaultEvictionSettings",
        "preloadedImagesVerificationAllowlist",
        "userNamespaces",
    ),
    (1, 36): ("memoryReservationPolicy", "tlsCurvePreferences"),
    (1, 37): ("defaultPodSysctls",),
}


def parse_version(value: object) -> Version:
    """Read `1.34.3` or `v1.34.3`. The error continues a sentence that begins with the variable's name."""
    if isinstance(value, (int, float)):
        raise KubeError(
            f"{value} is a number, and YAML drops digits from numbers (1.30 becomes 1.3). "
            'Give all three parts in quotes, such as "1.30.3".'
        )
    match = re.fullmatch(r"[vV]?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", str(value).strip())
    if not match:
        raise KubeError(f'{value!r} is not a version. Give all three parts, such as "1.34.3".')
    return Version(*map(int, match.groups()))


def reported_version(text: str) -> Version:
    """Read a server's version, which may end in a vendor's suffix."""
    return parse_version(re.sub(r"[-+].*", "", text))


def _series(table: dict[Minor, Kubernetes] | dict[Minor, Containerd], version: Version) -> Minor:
    newest = max(table)
    if version.series in table:
        return version.series
    if version.major == newest[0] and version.series > newest:
        return newest
    raise KubeError(f"{version} is not supported. Use {dotted(min(table))} to {dotted(newest)}.")


def kubernetes(version: Version) -> Kubernetes:
    """Return the row for a version; the newest row serves for newer ones."""
    return KUBERNETES[_series(KUBERNETES, version)]


def containerd(version: Version) -> Containerd:
    """Return the row for a version; the newest row serves for newer ones."""
    return CONTAINERD[_series(CONTAINERD, version)]


def newer_than_table(table: dict[Minor, Kubernetes] | dict[Minor, Containerd], version: Version) -> str | None:
    """Return a warning if the table does not reach this version."""
    if version.series <= max(table):
        return None
    return f"{version} is newer than this collection knows, so it is treated like {dotted(max(table))}."


def dotted(series: Minor) -> str:
    return f"{series[0]}.{series[1]}"
