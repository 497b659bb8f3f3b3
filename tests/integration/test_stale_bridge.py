"""A bridge with the address of an earlier pod CIDR, in a network namespace of its own."""

import subprocess
import sys

from ansible_collections.baremetal.kube.plugins.module_utils.cni import leftovers
from support.modules import COLLECTIONS
from support.tables import rows

BRIDGE = "ip link add cni0 type bridge; ip address add 10.8.1.1/24 dev cni0"
POD = "ip link add veth0 master cni0 type veth peer name pod"
REPAIR = f"""
import sys
from {leftovers.__name__} import Changes, KubeError, repair_bridge
changes = Changes(sys.argv[2] == "check")
try:
    repair_bridge("cni0", [sys.argv[1]], changes)
    print(*changes.actions)
except KubeError as error:
    print(error)
"""

REMOVAL = "remove the bridge cni0, which has an old address"
REFUSAL = (
    "This node's pod CIDR is now 10.8.2.0/24, but the bridge cni0 has 10.8.1.1 and 1 pods are attached to it. "
    "Drain the node, delete its DaemonSet pods, then run again."
)
CASES = {
    "the same CIDR": (POD, "10.8.1.0/24 apply", "", True),
    "a new CIDR": ("true", "10.8.2.0/24 apply", REMOVAL, False),
    "a new CIDR in check mode": ("true", "10.8.2.0/24 check", REMOVAL, True),
    "a new CIDR while a pod is attached": (POD, "10.8.2.0/24 apply", REFUSAL, True),
}


@rows(("pods", "arguments", "said", "stays"), CASES)
def test_it_is_removed_only_if_no_pod_uses_it(pods, arguments, said, stays):
    script = f'{BRIDGE}; {pods}; "$0" -c "$1" {arguments}; ip -brief address show type bridge'
    command = ["unshare", "--net", "sh", "-ec", script, sys.executable, REPAIR]
    environment = {"PYTHONPATH": str(COLLECTIONS), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    first, _, bridges = subprocess.check_output(command, env=environment, text=True, timeout=60).partition("\n")
    assert (first, "10.8.1.1/24" in bridges) == (said, stays)
