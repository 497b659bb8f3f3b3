"""What the tests of an upgrade's rehearsal share."""

# Kubernetes 1.33 takes it, and 1.34 does not.
REMOVED_GATE = "DevicePluginCDIDevices"
# The kubelet's own containers come and go in a young cluster.
_LOOK = """
ctr -n k8s.io images ls -q
ctr -n k8s.io containers ls -q 'labels."io.cri-containerd.kind"!=container,labels."io.cri-containerd.kind"!=sandbox'
ps -o pid= -C etcd,kube-apiserver || true
ls -A /var/lib /dev/shm /usr/local/bin
"""


def traces(site):
    """All in which a rehearsal could leave something on the hosts."""
    files = ("/etc", "/usr/local", "/var/lib/baremetal-kube")
    found = set(site.pids().items())
    for host in site.lab.names():
        found |= {(host, each) for each in (*site.sh(host, _LOOK).split(), *site.disk(host, *files).items())}
    return found
