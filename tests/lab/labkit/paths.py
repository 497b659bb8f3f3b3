"""Where the lab keeps its state. The place is fixed, since a machine holds one lab at a time."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]

STATE = Path("/var/tmp/baremetal-kube-lab")
ACCESS_LOG = STATE / "access.log"
BASELINE = STATE / "baseline.json"
CGROUPS = STATE / "cgroups.json"
FABRIC = STATE / "fabric.net"
FILES = STATE / "files"
HOSTS = STATE / "hosts"
INVENTORY = STATE / "inventory"
KUBECONFIG = STATE / "admin.conf"
READY = STATE / "ready"
SAVED = STATE / "saved"
SERVERS = STATE / "servers"
SSH = STATE / "ssh"
