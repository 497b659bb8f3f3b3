"""The JSON Schemas take all that the parsers take, and find the mistakes that people make."""

import json
import re

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.kubelet_fields import FIELDS
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS, read
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft7Validator
from referencing import Registry, Resource
from support import samples
from support.generated import TRICKY, seeded
from support.tables import rows
from tools import schema
from tools.specs import CHECKOUT

SCHEMA = schema.variables()
VARIABLES = Draft7Validator(SCHEMA)
INVENTORY = Draft7Validator(
    schema.inventory(), registry=Registry().with_resource(schema.VARIABLES.name, Resource.from_contents(SCHEMA))
)
VAULTED = "$ANSIBLE_VAULT;1.1;AES256\n6231336539\n"


def refused_by_the_schema_alone(variables):
    def is_taken(name):
        findings = Findings()
        read([name], variables.get, findings)
        return not findings.problems

    taken = {name: value for name, value in variables.items() if is_taken(name)}
    return {error.path[0]: error.instance for error in VARIABLES.iter_errors(taken)}


def test_both_are_valid_schemas():
    for validator in (VARIABLES, INVENTORY):
        Draft7Validator.check_schema(validator.schema)


def test_every_variable_has_a_description_and_a_default_that_fits():
    found = SCHEMA["properties"]
    assert found.keys() == PARSERS.keys()
    assert all(shape["description"] for shape in found.values())
    VARIABLES.validate({name: shape["default"] for name, shape in found.items() if "default" in shape})


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("examples/*.yml")), ids=lambda path: path.name)
def test_an_example_inventory_is_valid(path):
    INVENTORY.validate(yaml.safe_load(path.read_text()))


def test_the_variables_of_the_lab_and_the_scenarios_are_valid():
    for path in (CHECKOUT / "tests/lab/group_vars.yml", *CHECKOUT.glob("molecule/*/vars.yml")):
        VARIABLES.validate(yaml.safe_load(path.read_text()))


def test_the_variables_in_the_manual_are_valid():
    text = "".join(path.read_text() for path in CHECKOUT.glob("docs/*.md"))
    blocks = [block for block in re.findall(r"(?s)```yaml\n(.*?)```", text) if re.search(r"(?m)^kube_", block)]
    assert len(blocks) > 10
    # With an ellipsis, a block is a sketch.
    for block in (block for block in blocks if "…" not in block):
        document = yaml.safe_load(re.sub(r"!(vault|unsafe) ", "", block))
        (INVENTORY if document.keys() & {"all", "kube_control_plane", "kube_workers"} else VARIABLES).validate(document)


@rows("spell", {"typed": lambda value: value, **samples.SPELLINGS})
def test_a_value_of_every_variable_is_valid_however_it_is_spelt(spell):
    VARIABLES.validate({f"kube_{name}": spell(value) for name, value in samples.VALUES.items()})


@pytest.mark.parametrize("value", ["{{ other }}", "{% if a %}1{% endif %}", "a-{{ b }}", VAULTED, None, ""])
def test_any_variable_or_part_of_one_may_be_left_to_the_run(value):
    inner = {
        "kube_pod_subnets": [value],
        "kube_registries": {"a.test": value, "b.test": {"mirrors": [value], "skip_verify": value, "password": value}},
        "kube_kubelet_config": {"maxPods": value},
        "kube_helm_releases": [value, {"name": value, "chart": value}],
    }
    for variables in (dict.fromkeys(PARSERS, value), inner):
        VARIABLES.validate(variables)


def in_sample(value):
    """The sample, and each of its parts."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value, *(each for part in parts for each in in_sample(part))]


def respelt(value, spell):
    """The sample with one of its parts, or the whole, in another spelling."""
    yield spell(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield {**{k: v for k, v in value.items() if k != key}, str(spell(key)): item}
            yield from ({**value, key: each} for each in respelt(item, spell))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from ([*value[:number], each, *value[number + 1 :]] for each in respelt(item, spell))


SPELLINGS = {
    "capitals": lambda value: str(value).upper(),
    "padded": lambda value: f"\ufeff {value}\t\r\n",
    "quoted": lambda value: f" '{value}' ",
    "commented": lambda value: f'"{value}"  # why',
    "in a list": lambda value: [value],
    "alone": lambda value: value[0] if isinstance(value, list) else value,
    "as a quotient": lambda value: float(value) if isinstance(value, int) else value,
    "as a number": lambda value: 1,
    "as a switch": lambda value: False,
    "empty": lambda value: type(value)(),
}
MORE = {
    "node_taints": [{"key": "a", "value": 1, "effect": "NoSchedule"}],
    "cluster_gates": [{"api_version": "apps/v1", "kind": "Deployment", "name": "web", "that": "status.replicas"}],
    "helm_releases": [{"name": "a", "chart": "b", "repo": "https://c.test", "values": {"d": 1}, "wait": True}],
    "kubelet_config": {"cgroupDriver": "systemd", "clusterDNS": ["10.0.0.1"], "kubeReserved": {"cpu": 0.5}},
    "pod_security": "baseline",
    "encryption": "off",
    "maintenance_reboot": "never",
    "node_labels": ["a=b"],
}


@rows("spell", SPELLINGS)
def test_a_sample_that_the_parser_takes_with_any_part_respelt_is_valid(spell):
    for name, value in (*samples.VALUES.items(), *MORE.items()):
        for each in respelt(value, spell):
            assert refused_by_the_schema_alone({f"kube_{name}": each}) == {}


_PARTS = [part for value in (*samples.VALUES.values(), *MORE.values()) for part in in_sample(value)]
_KEYS = sorted({key for part in _PARTS if isinstance(part, dict) for key in part})
_WORDS = st.sampled_from([*TRICKY, *"[]{}:,=/@#.-'\"\n", *(part for part in _PARTS if isinstance(part, str))])
VALUES = st.recursive(
    st.lists(_WORDS, max_size=3).map("".join) | st.sampled_from([*_PARTS, None, 0, -1, 1.0, 0.5, 420, 10**6]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS), inner, max_size=2),
    max_leaves=3,
)


@seeded
@given(VALUES, st.sampled_from(sorted(FIELDS)))
def test_any_value_that_a_parser_takes_is_valid(value, field):
    assert refused_by_the_schema_alone(dict.fromkeys(PARSERS, value)) == {}
    assert refused_by_the_schema_alone({"kube_kubelet_config": {field: value}}) == {}


MISTAKES = {
    "a misspelt name": {"kube_pod_subnet": "10.1.0.0/16"},
    "Kubespray's name": {"kube_network_plugin": "calico"},
    "a version that YAML takes for a number": {"kube_version": 1.30},
    "two parts of a version": {"kube_containerd_version": "2.1"},
    "no such choice": {"kube_cni": "calico"},
    "YAML's off as a choice": {"kube_swap": False},
    "no such choice in a list": {"kube_preflight_skip": ["clock", "disc"]},
    "no such choice in place of a list": {"kube_preflight_skip": "disc"},
    "a port out of range": {"kube_api_port": 70000},
    "a time with a unit": {"kube_drain_timeout": "5m"},
    "neither on nor off": {"kube_rootless": "maybe"},
    "an address for a subnet": {"kube_pod_subnets": ["10.1.0.0"]},
    "a subnet for an address": {"kube_node_ips": ["10.1.0.5/24"]},
    "a URL without a scheme": {"kube_http_proxy": "proxy.test:3128"},
    "a misspelt key": {"kube_registries": {"r.test": {"mirror": ["https://m.test"]}}},
    "a URL for a registry": {"kube_registries": {"https://r.test": {}}},
    "a password that YAML takes for a number": {"kube_registries": {"r.test": {"username": "u", "password": 123}}},
    "a release without a chart": {"kube_helm_releases": [{"name": "web"}]},
    "a misspelt effect": {"kube_node_taints": ["a=b:NoShedule"]},
    "a kubelet field of the wrong type": {"kube_kubelet_config": {"maxPods": "many"}},
    "no such component": {"kube_static_pod_patches": {"apiserver": {"spec": {}}}},
    "no such level": {"kube_pod_security": {"level": "strict"}},
    "a word for a mapping": {"kube_node_labels": "edge"},
}


@rows("variables", MISTAKES)
def test_a_mistake_is_found_wherever_an_inventory_has_variables(variables):
    assert not VARIABLES.is_valid(variables)
    for place in ({"vars": variables}, {"hosts": {"w1": variables}}, {"children": {"rack": {"vars": variables}}}):
        assert not INVENTORY.is_valid({"kube_workers": place})


def test_other_variables_and_empty_groups_and_hosts_are_left_alone():
    group = {"hosts": {"w1": None, "w2": {"ansible_host": "10.0.0.2", "kubelet": 1}}, "children": {"rack": None}}
    INVENTORY.validate({"all": {"children": {"kube_workers": group}}, "kube_control_plane": None})
    assert not INVENTORY.is_valid({"all": {"kube_version": "1.34.3"}})


def test_an_editor_is_offered_choices_and_fields():
    def offered(name):
        return json.dumps(SCHEMA["properties"][name])

    assert '"enum": ["bridge", "cilium", "external"]' in offered("kube_cni")
    assert all(f'"{key}": {{' in offered("kube_kubelet_config") for key in ("maxPods", "memory.available", "cacheTTL"))
