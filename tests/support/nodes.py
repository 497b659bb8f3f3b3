"""Nodes to render, made from variables as the roles would read them."""

import yaml
from ansible_collections.baremetal.kube.plugins.filter.kubeadm_config import kubeadm_config
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.names import family_of
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import subnets
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.containerd_history import History
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd import Recipe
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm_documents import KubeadmDocuments
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import read
from ansible_collections.baremetal.kube.plugins.plugin_utils.spec import NodeSpec

TOKEN = "k7x2mq.9fj3k1zp8w4ybn6d"
CA_HASH = "sha256:" + "5a" * 32

DOCKERS_CONFIG = '# Shipped by Docker\ndisabled_plugins = ["cri"]\n'
DEBIANS_CONFIG = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "/etc/cni/net.d"
[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/containerd/opt"
"""


def prefixed(variables):
    return {name if name in ("control_planes", "workers") else f"kube_{name}": v for name, v in variables.items()}


def settings(**variables):
    findings, given = Findings(), prefixed(variables)
    found = read(given, given.get, findings)
    findings.stop_if_any("The node")
    return found


def rendered(control_plane=False, **variables):
    findings, found = Findings(), settings(**{"version": "1.34.3", **variables})
    pods, services = subnets.decide(found, {}, findings)
    ips = [{4: "10.0.0.5", 6: "fd00::5"}[family_of(subnet)] for subnet in services]
    spec = NodeSpec(found, "n1", control_plane, not control_plane, found.version, ips, pods, services, "api.test:6443")
    result = KubeadmDocuments(spec, findings)
    findings.stop_if_any("The node")
    return result


def containerd_built(original="", findings=None, **variables):
    findings, recipe = findings or Findings(), Recipe(settings(**variables), "registry.test/pause:9", True)
    built = History({paths.CONTAINERD_CONFIG: original}, None, None, {}, []).config(recipe, findings).built
    findings.stop_if_any("The node")
    return built


def definition(**variables):
    return prefixed(
        {
            "version": "1.34.3",
            "join_token": TOKEN,
            "join_ca_hash": CA_HASH,
            "control_planes": {"cp1": {"kube_node_ips": ["10.0.0.11", "fd00::11"]}},
            "workers": {"w1": {"kube_node_ips": ["10.0.0.21", "fd00::21"]}},
            **variables,
        }
    )


def documents(node="cp1", **variables):
    """Return what the filter renders, by kind."""
    return {found["kind"]: found for found in yaml.safe_load_all(kubeadm_config(definition(**variables), node))}
