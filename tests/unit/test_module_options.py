"""The public modules take their options in the forms of the kube_ variables."""

import importlib

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import module_options
from support.samples import SPELLINGS
from support.tables import rows

MODULES = ("podcidr_wait", "cni_conflist", "kubelet_envfile", "cilium_node", "cilium_kvstore_node")
BY_TYPE = {"bool": True, "int": 1450, "float": 0.5, "list": ["10.1.0.0/24", "fd00::/64"], "dict": {"a": "b", "c": "d"}}
AS_ANSIBLE_READS_THEM = {
    "spaces between pairs": ({"labels": "a=b c=d"}, {"labels": {"a": "b", "c": "d"}}),
    "quotes around a comma": ({"extra_args": "a='b,c',d=e"}, {"extra_args": {"a": "b,c", "d": "e"}}),
    "spaces at the ends of a flag": ({"extra_args": {"a": " b "}}, {"extra_args": {"a": " b "}}),
    "no resolver file": ({"resolv_conf": ""}, {"resolv_conf": ""}),
    "an octal mode": ({"mode": 0o600}, {"mode": 0o600}),
}


def spec_of(module):
    return importlib.import_module(f"ansible_collections.baremetal.kube.plugins.action.{module}").ActionModule.spec


def received(spec, options):
    result = ArgumentSpecValidator(spec).validate(module_options.read("module", options, spec))
    assert result.error_messages == []
    return result.validated_parameters


def sample(option):
    if "options" in option:
        return {name: sample(inner) for name, inner in option["options"].items()}
    return option["choices"][-1] if "choices" in option else BY_TYPE.get(option["type"], "a b")


@pytest.mark.parametrize("module", MODULES)
def test_every_option_in_every_spelling(module):
    spec = spec_of(module)
    typed = {name: sample(option) for name, option in spec.items()}
    for spell in SPELLINGS.values():
        assert received(spec, {name: spell(value) for name, value in typed.items()}) == typed


@pytest.mark.parametrize("module", MODULES)
def test_an_empty_answer_is_the_default(module):
    spec = spec_of(module)
    required = {name: sample(option) for name, option in spec.items() if option.get("required")}
    empty = {name: "" for name in spec if name != "resolv_conf"}
    assert received(spec, {**empty, **required}) == received(spec, required)


@rows(("options", "expected"), AS_ANSIBLE_READS_THEM)
def test_ansibles_own_forms_keep_their_meaning(options, expected):
    found = received(spec_of("kubelet_envfile"), {"path": "env", **options})
    assert {name: found[name] for name in expected} == expected


def test_a_choice_in_capitals():
    assert received(spec_of("cni_conflist"), {"state": "Absent"})["state"] == "absent"
