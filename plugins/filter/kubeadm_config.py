from __future__ import annotations

DOCUMENTATION = r"""
name: kubeadm_config
short_description: Render a node's kubeadm configuration
version_added: 0.1.0
description:
  - Renders and patches the documents as the roles do, but from a definition alone, without asking a host.
  - They are C(ClusterConfiguration), C(InitConfiguration), C(JoinConfiguration), C(KubeletConfiguration) and,
    unless C(kube_proxy_mode) is C(none), C(KubeProxyConfiguration), in the API version that C(kube_version) takes.
author: The baremetal.kube maintainers
requirements:
  - jsonpatch
  - netaddr
positional: node
options:
  _input:
    description:
      - The cluster definition. It is a mapping of the C(kube_) variables that the roles take, with
        C(control_planes) and C(workers), each a mapping from a node's name to that node's own variables.
      - A node's variable replaces the cluster's. A node in both mappings is a control plane without its taint.
      - Each node needs C(kube_version), C(kube_node_ips), C(kube_join_token), and C(kube_join_ca_hash) unless
        C(kube_join_unsafe_skip_ca_verification) is true.
      - C(kube_api_endpoint) or C(kube_api_vip) is needed unless there is exactly one control plane.
    type: dict
    required: true
  node:
    description: The node's name, exactly as in C(control_planes) or C(workers).
    type: str
    required: true
notes:
  - The result holds the join token. Use C(no_log) on the task, and mode C(0600) on the file.
  - C(kube_kubelet_config) and C(kube_kubelet_extra_args) are not part of the result; the kubelet role writes
    them to files of its own. Use a patch here.
seealso:
  - plugin: baremetal.kube.kubeadm_patch
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Write the configuration of a worker
  ansible.builtin.copy:
    content: "{{ cluster | baremetal.kube.kubeadm_config('w1') }}"
    dest: "{{ playbook_dir }}/w1.yaml"
    mode: "0600"
  delegate_to: localhost
  no_log: true
  vars:
    cluster:
      kube_version: 1.34.3
      kube_join_token: "{{ vault_join_token }}"
      kube_join_ca_hash: "{{ cluster_ca_hash }}"
      control_planes:
        cp1: {kube_node_ips: [10.0.0.11]}
      workers:
        w1: {kube_node_ips: [10.0.0.21], kube_node_labels: {rack: a}}
"""

RETURN = r"""
_value:
  description: The patched YAML stream.
  type: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.definition import Definition
from ..plugin_utils.documents import yaml_text
from ..plugin_utils.documents.values import plain
from ..plugin_utils.filtering import reporting


def kubeadm_config(definition: Any, node: Any) -> str:
    secrets: list[str] = []
    with reporting("kubeadm_config", secrets) as findings:
        cluster, name = Definition(definition), str(plain(node))
        settings = cluster.settings(name, findings)
        secrets += settings.secrets
        return yaml_text.dump_all(cluster.documents(name, settings, findings))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kubeadm_config": kubeadm_config}
