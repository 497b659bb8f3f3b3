"""The JSON Schemas for editors: one of a file of variables, and one of a YAML inventory."""

import json

from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import parsers, structures
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import PREFIX
from tools import shapes, specs

VARIABLES, INVENTORY = specs.CHECKOUT / "schemas/variables.json", specs.CHECKOUT / "schemas/inventory.json"
# The newest draft that all common editors read.
_HEAD = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": "`make docs` writes this file."}
# Their parsers have no name by which `shapes` could know them.
_BY_NAME = {
    "kube_join_ca_hash": lambda: shapes.list_of(structures.sha256),
    "kube_node_ips": shapes.addresses,
    "kube_node_taints": shapes.taints,
    "kube_node_interface": lambda: shapes.of(parsers.text),
    "kube_backup_directory": lambda: shapes.of(parsers.node_path),
}


def files():
    return {
        path: json.dumps(make(), indent=2) + "\n" for path, make in ((VARIABLES, variables), (INVENTORY, inventory))
    }


def variables():
    options = {name: option for spec in specs.by_role().values() for name, option in spec["options"].items()}
    return {
        **_HEAD,
        "title": "Variables of baremetal.kube",
        "type": ["object", "null"],
        "properties": {name: _variable(name, options[name]) for name in sorted(PARSERS)},
        "patternProperties": {f"^(?!{PREFIX})": {}},
        "additionalProperties": False,
        "definitions": shapes.DEFINITIONS,
    }


def _variable(name, option):
    shape = _BY_NAME[name]() if name in _BY_NAME else shapes.of(PARSERS[name])
    default = {"default": option["default"]} if "default" in option else {}
    meaning = specs.markdown(option)
    return {"description": meaning.replace("`", ""), "markdownDescription": meaning, **default, **shapes.given(shape)}


def inventory():
    """Where Ansible wants a mapping of hosts or groups, it also takes one name."""
    group, of_host = shapes.ref("group"), {"$ref": VARIABLES.name}
    groups = {"properties": dict.fromkeys((CONTROL_PLANES, WORKERS), group), "additionalProperties": group}
    parts = {
        "hosts": {"type": ["object", "string", "null"], "additionalProperties": of_host},
        "vars": of_host,
        "children": {"type": ["object", "string", "null"], **groups},
    }
    return {
        **_HEAD,
        "title": "An inventory for baremetal.kube",
        "type": "object",
        "properties": {"all": group, **groups["properties"]},
        "additionalProperties": group,
        "definitions": {"group": {"type": ["object", "null"], "properties": parts, "additionalProperties": False}},
    }
