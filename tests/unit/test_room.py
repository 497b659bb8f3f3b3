"""Kubelet settings that would end the pods that a node has."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import room
from support.tables import assert_only, rows

GIB = 1 << 30
HOST = {"cpu": (4, 0), "memory.available": (8 * GIB, 4 * GIB), "nodefs.available": (100 * GIB, 50 * GIB)}


def asking(**requests):
    return {"resources": {"requests": requests}}


def pod(*containers, phase="Running", **spec):
    return {"spec": {"containers": list(containers), **spec}, "status": {"phase": phase}}


PODS = [
    pod(asking(cpu="500m", memory="1Gi"), asking(cpu=1)),
    pod(asking(), initContainers=[{**asking(memory="1Gi"), "restartPolicy": "Always"}, asking(memory="2Gi")]),
    pod(asking(cpu=9, memory="9Gi"), phase="Succeeded"),
]
CONFIGS = {
    "the defaults": ({}, None),
    "one more pod fits": ({"maxPods": 3}, None),
    "none does": ({"maxPods": 2}, "room for 2 pods, and so for none beside its 2"),
    "just enough memory": ({"kubeReserved": {"memory": "2Gi"}, "evictionHard": {"memory.available": "25%"}}, None),
    "a sidecar counts while the next starts": ({"systemReserved": {"memory": "4097Mi"}}, "which request 4096Mi"),
    "reserved CPUs": ({"reservedSystemCPUs": "0-1,3"}, "1000m of cpu for its pods, which request 1500m"),
    "a signal that is turned off": ({"evictionHard": {"memory.available": "100%"}}, None),
}


@rows(("config", "problem"), CONFIGS)
def test_the_room_that_settings_leave(config, problem):
    assert_only(list(room.shortfalls(room.allocatable(config, HOST), PODS)), problem)


@pytest.mark.parametrize(
    ("text", "value"), [("100m", 0.1), ("1.5Gi", 1.5 * GIB), ("1e3", 1000), ("2k", 2000), ("5%", 10)]
)
def test_a_quantity(text, value):
    assert room.quantity(text, whole=200) == pytest.approx(value)
