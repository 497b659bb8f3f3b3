from __future__ import annotations

DOCUMENTATION = r"""
name: merge_patch
short_description: Apply a JSON merge patch (RFC 7386)
version_added: 0.1.0
description:
  - Mappings merge key by key, at every depth. A null deletes its key. Anything else, a list included, replaces
    what was there.
  - The input is not changed.
author: The baremetal.kube maintainers
positional: patch
options:
  _input:
    description: The document, as data. Text is not parsed.
    type: raw
    required: true
  patch:
    description: The patch, as data. One that is not a mapping replaces the whole document.
    type: raw
    required: true
notes:
  - A document or patch may be nested 32 levels deep and hold 100,000 values.
seealso:
  - plugin: baremetal.kube.json_patch
    plugin_type: filter
  - name: RFC 7386
    description: The definition of merge patches.
    link: https://www.rfc-editor.org/rfc/rfc7386
"""

EXAMPLES = r"""
- name: Change one limit and drop another
  ansible.builtin.debug:
    msg: "{{ pod | baremetal.kube.merge_patch({'limits': {'cpu': 2, 'memory': none}}) }}"
  vars:
    pod: {name: web, limits: {cpu: 1, memory: 1Gi}}
  # {name: web, limits: {cpu: 2}}
"""

RETURN = r"""
_value:
  description: The patched document.
  type: raw
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.documents.patch import merge
from ..plugin_utils.documents.values import plain
from ..plugin_utils.filtering import reporting


def merge_patch(document: Any, patch: Any) -> Any:
    with reporting("merge_patch"):
        return merge(plain(document), plain(patch))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merge_patch": merge_patch}
