"""Where things live on a node."""

BIN_DIR = "/usr/local/bin"
UNIT_DIR = "/etc/systemd/system"
CONFIG_DIR = "/etc/baremetal-kube"
STATE_DIR = "/var/lib/baremetal-kube"

CONTAINERD = f"{BIN_DIR}/containerd"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
CONTAINERD_ORIGINAL = f"{STATE_DIR}/containerd-original.toml"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
REGISTRY_DIR = "/etc/containerd/certs.d"

KUBELET = f"{BIN_DIR}/kubelet"
KUBELET_DIR = "/var/lib/kubelet"
KUBELET_CONFIG = f"{KUBELET_DIR}/config.yaml"
KUBELET_UNIT_DROP_IN = f"{UNIT_DIR}/kubelet.service.d/90-baremetal-kube.conf"
KUBELET_ENV_FILE = f"{KUBELET_DIR}/baremetal-flags.env"
KUBELET_ENV_VARIABLE = "KUBELET_BAREMETAL_ARGS"

KUBEADM = f"{BIN_DIR}/kubeadm"
KUBERNETES_DIR = "/etc/kubernetes"
KUBEADM_CONFIG = f"{KUBERNETES_DIR}/baremetal-kubeadm.yaml"
KUBELET_DROP_IN_DIR = f"{KUBERNETES_DIR}/kubelet.conf.d"
KUBELET_KUBECONFIG = f"{KUBERNETES_DIR}/kubelet.conf"
BOOTSTRAP_KUBECONFIG = f"{KUBERNETES_DIR}/bootstrap-kubelet.conf"
ADMIN_KUBECONFIG = f"{KUBERNETES_DIR}/admin.conf"
MANIFEST_DIR = f"{KUBERNETES_DIR}/manifests"
PKI_DIR = f"{KUBERNETES_DIR}/pki"
CLUSTER_CA = f"{PKI_DIR}/ca.crt"

ETCD_DIR = "/var/lib/etcd"
ETCD_MANIFEST = f"{MANIFEST_DIR}/etcd.yaml"
KEEPALIVED_CONFIG = f"{CONFIG_DIR}/keepalived.conf"

CNI_BIN_DIR = "/opt/cni/bin"
CNI_CONF_DIR = "/etc/cni/net.d"
CNI_CONFLIST = f"{CNI_CONF_DIR}/10-baremetal.conflist"
CNI_LEASE_DIR = "/var/lib/cni/networks"

# Marks the routes to other nodes' pods in the kernel's table. No routing daemon uses this number.
ROUTE_PROTOCOL = "107"
