"""Every playbook is in a molecule scenario: check, converge, verify, and idempotence where a second run has no work."""

import json
import shutil
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
# These run as docs/molecule.md has users run them.
ON_OWN_HOSTS = ("backup", "bootstrap", "default", "reset")


def own_hosts(lab, directory):
    """A lab host under another name and in another inventory, with no kubeconfig for the controller."""
    shared = directory / "inventory/group_vars"
    shared.mkdir(parents=True)
    shutil.copy(CHECKOUT / "tests/lab/group_vars.yml", shared / "all.yml")
    known = json.loads((lab.inventory_dir / "hosts.yml").read_text())["all"]["vars"]
    host = {name: value for name, value in known.items() if name.startswith("ansible_")}
    hosts = {"first": {**host, "ansible_host": lab.address("cp1"), "kube_node_name": "first"}}
    (directory / "inventory/hosts.yml").write_text(json.dumps({"kube_control_plane": {"hosts": hosts}}))
    for name in ("create", "destroy"):
        (directory / f"{name}.yml").write_text(f"- import_playbook: {CHECKOUT}/molecule/lab/{name}.yml\n")
    return directory


@pytest.mark.extended
def test_scenario(lab, molecule_scenario, tmp_path, monkeypatch):
    monkeypatch.delenv("KUBE_TEST_HOSTS", raising=False)
    if molecule_scenario.name in ON_OWN_HOSTS:
        monkeypatch.setenv("KUBE_TEST_HOSTS", str(own_hosts(lab, tmp_path / "hosts")))
    if molecule_scenario.parent_directory.name == "example":
        # Outside the checkout, it cannot lean on the base configuration.
        molecule_scenario.parent_directory = shutil.copytree(molecule_scenario.parent_directory, tmp_path / "site")
    assert molecule_scenario.test().returncode == 0


def test_every_playbook_is_in_a_scenario():
    scenarios = "".join(path.read_text() for path in CHECKOUT.glob("molecule/*/*.yml"))
    playbooks = [f"baremetal.kube.{path.stem}" for path in CHECKOUT.glob("playbooks/*.yml")]
    assert playbooks
    assert [name for name in playbooks if name not in scenarios] == []
