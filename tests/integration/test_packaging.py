"""The collection as users install it. tests/cluster/test_install.py makes clusters with it."""

import os
import re
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest
import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
SHIPPED = {
    *("CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"),
    *("docs", "examples", "extensions", "meta", "playbooks", "plugins", "roles", "schemas"),
}


def run(home, program, *arguments):
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(home), "ANSIBLE_HOME": str(home)}
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The collection, installed from a clone as the README says."""
    directory = tmp_path_factory.mktemp("home")
    run(directory, "ansible-galaxy", "collection", "install", ".", "--offline")
    return directory


def test_the_tarball_holds_no_development_files(tmp_path):
    run(tmp_path, "ansible-galaxy", "collection", "build", "--output-path", tmp_path)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        names = archive.getnames()
    assert {name.partition("/")[0] for name in names} == SHIPPED
    assert [name for name in names if re.search(r"/(\.|__pycache__|context\b)", name)] == []


def test_an_install_from_a_clone_serves_playbooks_by_name_and_by_path(home):
    installed = home / "ansible_collections/baremetal/kube"
    assert {path.name for path in installed.iterdir()} == SHIPPED
    playbooks = ("baremetal.kube.bootstrap", "playbooks/reset.yml", installed / "extensions/awx/load.yml")
    listed = run(home, "ansible-playbook", "-i", "examples/single-host.ini", "--syntax-check", *playbooks)
    assert str(installed / "playbooks/bootstrap.yml") in listed


def test_the_example_of_each_role_is_a_playbook(home, tmp_path):
    readmes = list(home.glob("ansible_collections/baremetal/kube/roles/*/README.md"))
    assert len(readmes) == len(list(CHECKOUT.glob("roles/*/tasks")))
    for readme in readmes:
        (tmp_path / f"{readme.parent.name}.yml").write_text(re.search(r"(?s)```yaml\n(.*?)```", readme.read_text())[1])
    run(home, "ansible-playbook", "-i", "examples/single-host.ini", "--syntax-check", *tmp_path.glob("*.yml"))


def test_ansible_builder_finds_the_libraries_that_development_uses(home):
    found = yaml.safe_load(run(home, "ansible-builder", "introspect", home).partition("---")[2])
    declared = {re.match(r"[\w-]+", line)[0] for line in found["python"]}
    used = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert declared == {re.match(r"[\w-]+", line)[0] for line in used} - {"ansible-core"} | {"cryptography"}


def test_ansible_builder_makes_a_build_context_with_the_controllers_libraries(tmp_path):
    definition = "extensions/awx/execution-environment.yml"
    run(tmp_path, "ansible-builder", "create", "--file", definition, "--context", tmp_path)
    assert (tmp_path / "_build/requirements.txt").read_text() == (CHECKOUT / "requirements.txt").read_text()
    assert "openssh-clients" in (tmp_path / "_build/bindep.txt").read_text()
    (recipe,) = tmp_path.glob("*file")
    assert 'ARG ANSIBLE_INSTALL_REFS="ansible-core~=2.19.0 ansible-runner~=2.4"' in recipe.read_text()
