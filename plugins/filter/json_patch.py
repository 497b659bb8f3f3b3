from __future__ import annotations

DOCUMENTATION = r"""
name: json_patch
short_description: Apply a JSON patch (RFC 6902)
version_added: 0.1.0
description:
  - Runs the operations C(add), C(remove), C(replace), C(move), C(copy) and C(test) in order.
  - If one fails, the filter fails and names it. The message holds no value of the document.
  - The input is not changed.
author: The baremetal.kube maintainers
requirements:
  - jsonpatch
positional: operations
options:
  _input:
    description: The document, as data. Text is not parsed.
    type: raw
    required: true
  operations:
    description:
      - A list of operations, or its YAML or JSON text.
      - In a path, write C(~1) for a slash in a key and C(~0) for a tilde. C(-) is the end of a list.
    type: raw
    required: true
notes:
  - A document or patch may be nested 32 levels deep and hold 100,000 values. So may the result.
seealso:
  - plugin: baremetal.kube.merge_patch
    plugin_type: filter
  - name: RFC 6902
    description: The definition of JSON patches.
    link: https://www.rfc-editor.org/rfc/rfc6902
"""

EXAMPLES = r"""
- name: Append to a list
  ansible.builtin.debug:
    msg: "{{ {'ports': [80]} | baremetal.kube.json_patch(operations) }}"
  vars:
    operations:
      - {op: add, path: /ports/-, value: 443}
  # {ports: [80, 443]}
"""

RETURN = r"""
_value:
  description: The patched document.
  type: raw
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.documents import yaml_text
from ..plugin_utils.documents.patch import apply_operations
from ..plugin_utils.documents.values import plain
from ..plugin_utils.filtering import reporting


def json_patch(document: Any, operations: Any) -> Any:
    with reporting("json_patch"):
        given = plain(operations)
        return apply_operations(document, yaml_text.load(given) if isinstance(given, str) else given)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"json_patch": json_patch}
