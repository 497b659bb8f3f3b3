"""Documentation is written apart from the code that it describes. These tests keep the two in step."""

import dataclasses
import importlib
from pathlib import Path

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import releases
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings

PLUGINS = "ansible_collections.baremetal.kube.plugins"
ROOT = Path(__file__).resolve().parents[2]


def documented(module):
    page = yaml.safe_load(module.DOCUMENTATION)
    options = page.get("options") or {}
    for name in page.get("extends_documentation_fragment", []):
        file, _, part = name.removeprefix("baremetal.kube.").partition(".")
        fragment = importlib.import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        options = yaml.safe_load(getattr(fragment, part.upper() or "DOCUMENTATION"))["options"] | options
    return options


def comparable(options):
    return {
        name: {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "required": option.get("required", False),
            "default": option.get("default"),
            "choices": set(option.get("choices", ())),
            "aliases": set(option.get("aliases", ())),
            "options": comparable(option.get("suboptions") or option.get("options") or {}),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("plugins/modules/*.py")))
def test_a_module_documents_its_argument_spec(name):
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    assert yaml.safe_load(module.DOCUMENTATION)["module"] == name
    if hasattr(module, "ARGUMENT_SPEC"):
        assert comparable(documented(module)) == comparable(module.ARGUMENT_SPEC)
    else:
        assert hasattr(module, "main") or (ROOT / f"plugins/action/{name}.py").exists()


def test_all_modules_but_the_public_ones_are_marked_as_internal():
    pages = [
        yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{path.stem}").DOCUMENTATION)
        for path in ROOT.glob("plugins/modules/*.py")
    ]
    public = {page["module"] for page in pages if not page["short_description"].startswith("Internal: ")}
    assert public == {
        "awx_kit",
        "cilium_kvstore_node",
        "cilium_node",
        "cni_conflist",
        "kubelet_envfile",
        "podcidr_wait",
    }
    assert len(pages) <= 16


def test_the_roles_document_every_variable_with_its_default():
    options = [
        option
        for path in ROOT.glob("roles/*/meta/argument_specs.yml")
        for entry in yaml.safe_load(path.read_text())["argument_specs"].values()
        for option in entry.get("options", {}).items()
    ]
    assert {name for name, _ in options} == {f"kube_{field.name}" for field in dataclasses.fields(Settings)}
    for name, option in options:
        default = getattr(Settings(), name.removeprefix("kube_"))
        if "default" in option:
            assert PARSERS[name](option["default"]) == default, name
        elif name.removeprefix("kube_").removesuffix("_version") not in releases.PROGRAMS:
            assert default in (None, [], {}), name
