"""The fields of a KubeletConfiguration and their types.

A kubelet ignores a field that it does not know, and does not start on one of the wrong type.
"""

from __future__ import annotations

import contextlib
import difflib
import math
from collections.abc import Iterable
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet.effective import seconds
from ...module_utils.options import each
from ..documents.values import as_json
from . import parsers

_integer = parsers.integer(-(2**63), 2**63 - 1)
# The fields inside structures that are not text, which a template or a survey makes of them.
_INNER_FIELDS: dict[str, parsers.Parser] = {
    "enabled": parsers.switch,
    **dict.fromkeys(
        ("idsPerPod", "numaNode", "priority", "samplingRatePerMillion", "shutdownGracePeriodSeconds", "verbosity"),
        _integer,
    ),
}


def _duration(value: Any) -> str:
    if seconds(str(value).strip()) is None:
        raise KubeError(f"{parsers.shown(value)} is not a duration. Give one with a unit, such as 30s or 2m.")
    return str(value).strip()


def _number(value: Any) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(str(value))):
            return number
    raise KubeError(f"{parsers.shown(value)} is not a number.")


def _quantity(value: Any) -> str | None:
    """Kubernetes wants `cpu: 1` as text. Null takes a default away."""
    return None if value is None else str(value) if isinstance(value, float) else parsers.text(value)


def _structure(value: Any) -> Any:
    if not isinstance(found := parsers.structure(value), (dict, list)):
        raise KubeError("The value is not a mapping or list.")
    return _typed(as_json(found))


def _typed(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return _INNER_FIELDS[key](value) if key in _INNER_FIELDS and value is not None else parsers.trimmed(value)


_FIELDS_BY_TYPE: dict[parsers.Parser, str] = {
    parsers.switch: """
        cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
        enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
        failCgroupV1 failSwapOn kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains
        mergeDefaultEvictionSettings protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault
        serializeImagePulls serverTLSBootstrap singleProcessOOMKill""",
    _integer: """
        containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod
        healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit
        kubeAPIBurst kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds
        nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort registryBurst registryPullQPS""",
    _number: "memoryThrottlingFactor",
    _duration: """
        containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
        fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
        nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
        streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod""",
    parsers.text: """
        address cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
        containerRuntimeEndpoint contentType cpuManagerPolicy hairpinMode healthzBindAddress
        imagePullCredentialsVerificationPolicy imageServiceEndpoint kubeReservedCgroup kubeletCgroups
        memoryManagerPolicy memoryReservationPolicy podCIDR podLogsDir providerID reservedSystemCPUs resolvConf
        showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile
        tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir""",
    parsers.choice("systemd", "cgroupfs"): "cgroupDriver",
    parsers.list_of(parsers.text): """
        allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist
        tlsCipherSuites""",
    parsers.mapping_of(parsers.text, parsers.switch): "featureGates",
    parsers.mapping_of(
        parsers.text, lambda value: str(value).lower() if isinstance(value, bool) else _quantity(value)
    ): """
        cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft
        evictionSoftGracePeriod kubeReserved qosReserved systemReserved topologyManagerPolicyOptions""",
    _structure: """
        authentication authorization crashLoopBackOff logging memorySwap registerWithTaints reservedMemory
        shutdownGracePeriodByPodPriority staticPodURLHeader tlsCurvePreferences tracing userNamespaces""",
}
FIELDS = {name: parse for parse, names in _FIELDS_BY_TYPE.items() for name in names.split()}

HEALTHZ_PORT = 10248
RUNTIME_ENDPOINT = f"unix://{paths.CONTAINERD_SOCKET}"
# /var/run is a link to /run.
RUNTIME_ENDPOINTS = (RUNTIME_ENDPOINT, f"unix:///var{paths.CONTAINERD_SOCKET}")
# The values that such a field may be given, and why no other.
_OWNED: dict[str, tuple[tuple[object, ...], str]] = {
    "containerRuntimeEndpoint": (RUNTIME_ENDPOINTS, f"The collection runs containerd, at {RUNTIME_ENDPOINT}."),
    "healthzPort": ((HEALTHZ_PORT,), f"The collection and kubeadm check the kubelet on port {HEALTHZ_PORT}."),
    "registerWithTaints": ((), "Use kube_node_taints."),
}


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_spelling = {field.lower(): field for field in known}
    near = difflib.get_close_matches(name.lower().replace("-", "").replace("_", ""), by_spelling, n=1, cutoff=0.85)
    return by_spelling[near[0]] if near else None


def _field(item: tuple[str, Any]) -> tuple[str, Any]:
    name, value = item
    if name not in FIELDS:
        if near := nearest(name, FIELDS):
            raise KubeError(f"{name} is not a kubelet setting. Did you mean {near}?")
        # kubelet_schema judges it, once the node's version is known.
        return name, as_json(value)
    if value is not None:
        value = parsers.mapping_of(str, FIELDS[name])({name: value})[name]
    if name in _OWNED and value not in _OWNED[name][0]:
        shown = f" to {value}" if isinstance(value, (int, str)) else ""
        raise KubeError(f"{name} cannot be set{shown}. {_OWNED[name][1]}")
    return name, value


def parse(value: Any) -> dict[str, Any]:
    given = {key: item for key, item in parsers.mapping(value).items() if key not in ("apiVersion", "kind")}
    return dict(each(_field, given.items()))
