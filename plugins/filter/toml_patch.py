from __future__ import annotations

DOCUMENTATION = r"""
name: toml_patch
short_description: Patch TOML text, such as containerd's config.toml
version_added: 0.1.0
description:
  - Applies the merge patches (RFC 7386), then the JSON patches (RFC 6902), each as listed. Every TOML type is kept.
  - If the meaning does not change, the text comes back as it was. Otherwise it is written anew, without comments.
  - If the text has a whole number as its C(version), a patch that declares another is skipped with a warning, and
    no patch can change it.
author: The baremetal.kube maintainers
requirements:
  - jsonpatch
  - tomlkit
positional: patches, json_patches
options:
  _input:
    description: The TOML text.
    type: str
    required: true
  patches:
    description: One merge patch or a list of them, each TOML text or a mapping. In a mapping, null deletes a key.
    type: raw
  json_patches:
    description:
      - A list of operations, of lists of operations, or of their YAML or JSON texts.
      - An entry with C(version) and C(patch) holds operations for that config version alone.
    type: raw
notes:
  - An operation that appends to a list does so at each call. Patch the original text, not an earlier result.
  - A text may have 1,048,576 characters, be nested 32 levels deep and hold 100,000 values.
seealso:
  - plugin: baremetal.kube.kubeadm_patch
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Turn on debug logs and add an import
  ansible.builtin.debug:
    msg: "{{ original | baremetal.kube.toml_patch(patch, json_patches=operations) }}"
  vars:
    original: |
      version = 3
      imports = []
    patch: |
      [debug]
      level = "debug"
    operations:
      - {op: add, path: /imports/-, value: /etc/containerd/site.toml}
"""

RETURN = r"""
_value:
  description: The patched TOML text.
  type: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.documents import toml_text
from ..plugin_utils.documents.values import same
from ..plugin_utils.filtering import input_text, patch_list, reporting
from ..plugin_utils.render.containerd_patches import apply_patches


def toml_patch(text: Any, patches: Any = None, json_patches: Any = None) -> str:
    with reporting("toml_patch") as findings:
        original = input_text(text, "TOML")
        before = toml_text.load(original)
        after = apply_patches(before, patch_list(patches), patch_list(json_patches), findings, prefix="")
        return original if same(before, after) else toml_text.dump(after)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"toml_patch": toml_patch}
