from __future__ import annotations

DOCUMENTATION = r"""
name: kubeadm_patch
short_description: Patch a stream of kubeadm's YAML documents
version_added: 0.1.0
description:
  - Applies the merge patches (RFC 7386), then the JSON patches (RFC 6902), each as listed.
  - A patch applies to every document of its C(kind) and, if it gives one, its API version.
  - In kubeadm's own kinds, a merge patch merges C(extraArgs) and C(kubeletExtraArgs) by name, whether it gives
    them as a mapping or as a list, and adds to C(certSANs).
  - The stream is written anew, without comments and with every string in quotes.
author: The baremetal.kube maintainers
requirements:
  - jsonpatch
positional: patches, json_patches
options:
  _input:
    description: The YAML stream. Each document has a C(kind).
    type: str
    required: true
  patches:
    description: One merge patch or a list of them, each a mapping or YAML text of one or more documents.
    type: raw
  json_patches:
    description:
      - One JSON patch or a list of them, each with C(kind) and C(patch), and optionally C(group) and C(version).
      - C(patch) is a list of operations, or its YAML or JSON text.
    type: raw
  unmatched:
    description: What to do about a patch that matches no document.
    type: str
    choices: [fail, warn]
    default: fail
notes:
  - A text may have 1,048,576 characters, be nested 32 levels deep and hold 100,000 values.
seealso:
  - plugin: baremetal.kube.kubeadm_config
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Keep audit logs for a month
  ansible.builtin.debug:
    msg: "{{ stream | baremetal.kube.kubeadm_patch(patches) }}"
  vars:
    stream: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: ClusterConfiguration
    patches:
      - kind: ClusterConfiguration
        apiServer:
          extraArgs: {audit-log-maxage: 30}
"""

RETURN = r"""
_value:
  description: The patched YAML stream.
  type: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.documents import yaml_text
from ..plugin_utils.filtering import input_text, patch_list, reporting
from ..plugin_utils.render import kubeadm_patches
from ..plugin_utils.settings.parsers import choice


def kubeadm_patch(stream: Any, patches: Any = None, json_patches: Any = None, unmatched: Any = "fail") -> str:
    with reporting("kubeadm_patch") as findings:
        lenient = choice("fail", "warn")(unmatched) == "warn"
        documents = kubeadm_patches.load(input_text(stream, "YAML"))
        for name, given, read in (
            ("patches", patches, kubeadm_patches.merge_patch),
            ("json_patches", json_patches, kubeadm_patches.json_patch),
        ):
            documents = kubeadm_patches.apply(documents, name, patch_list(given), read, findings, lenient)
        return yaml_text.dump_all(documents)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kubeadm_patch": kubeadm_patch}
