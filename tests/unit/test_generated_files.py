"""What `make docs` writes is current, and the release has one version."""

import re

import pytest
import yaml
from support import nodes
from tools import docs, role_pages
from tools.specs import CHECKOUT

FILES = docs.files()


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(CHECKOUT)))
def test_a_generated_file_is_current(path):
    is_current = path.exists() and path.read_text(encoding="utf-8") == FILES[path]
    assert is_current, "Run `make docs`."


def example(page):
    return yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", page)[1])


@pytest.mark.parametrize("role", role_pages.SETTINGS)
def test_a_roles_example_sets_its_own_variables_to_values_that_are_taken(role):
    (play,) = example(FILES[CHECKOUT / f"roles/{role}/README.md"])
    settings = nodes.settings(**{name.removeprefix("kube_"): value for name, value in play["vars"].items()})
    assert {f"kube_{name}" for name in settings.given} == play["vars"].keys() > {"kube_version"}


def page_of_new_role(checkout, **entry):
    for part in ("tasks", "meta"):
        (checkout / "roles/new" / part).mkdir(parents=True)
    spec = {"argument_specs": {"main": {"short_description": "Do a thing", **entry}}}
    (checkout / "roles/new/meta/argument_specs.yml").write_text(yaml.safe_dump(spec))
    return role_pages.pages(checkout)[checkout / "roles/new/README.md"]


def test_a_role_needs_only_a_short_description_for_its_page(tmp_path):
    page = page_of_new_role(tmp_path)
    assert example(page)[0]["roles"] == ["baremetal.kube.new"]
    assert "## Variables" not in page


def test_a_role_may_bring_its_own_example_and_descriptions_in_paragraphs(tmp_path):
    options = {"kube_a": {"description": ["One.", "V(a|b) too."], "required": True}}
    page = page_of_new_role(tmp_path, options=options, examples="- hosts: mine\n")
    assert example(page) == [{"hosts": "mine"}]
    assert "| `kube_a` | required | One. `a\\|b` too. |" in page


def test_no_plugin_is_newer_than_the_release():
    def parts(version):
        return tuple(map(int, re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", version).groups()))

    sources = "".join(path.read_text() for path in CHECKOUT.glob("plugins/*/*.py"))
    newest = max(map(parts, re.findall(r"(?m)^ *version_added: \"?([\d.]+)", sources)))
    assert newest <= parts(yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"])
