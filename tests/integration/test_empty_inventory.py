"""A run with no node to work on fails. No module runs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.modules import COLLECTIONS

REFUSAL = "The inventory has no host in kube_control_plane or kube_workers"


def run(tmp_path, playbook, inventory, *arguments):
    (tmp_path / "hosts.ini").write_text(inventory or "")
    given = ["-i", tmp_path / "hosts.ini"] if inventory else []
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), f"baremetal.kube.{playbook}", *given, *arguments],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS), "ANSIBLE_INVENTORY": str(tmp_path / "none")},
        input="",
        capture_output=True,
        text=True,
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("playbook", "inventory", "arguments", "remedy"),
    [
        ("bootstrap", None, [], "Give it with -i"),
        ("join", None, ["--limit=w3"], "Give it with -i"),
        ("upgrade", "[kube_control_plane]\n[kube_workers]\n", ["--check"], "Give it with -i"),
        ("audit", "[kube_node]\na\n", ["--limit=a"], "kube_node is Kubespray's name"),
        ("reset", "[web]\na\n", [], "Give it with -i"),
        ("routes", None, [], "Give it with -i"),
        ("backup", None, [], "Give it with -i"),
    ],
)
def test_it_is_refused(tmp_path, playbook, inventory, arguments, remedy):
    status, output = run(tmp_path, playbook, inventory, *arguments)
    assert status != 0
    assert f"{REFUSAL}. {remedy}" in output


@pytest.mark.parametrize(
    ("playbook", "inventory", "arguments"),
    [
        ("backup", "[kube_control_plane]\na\n[kube_workers]\nb\n", ["--limit=b"]),
        ("restore", "[kube_control_plane]\na\n[web]\nb\n", ["--limit=web"]),
        ("recover", "[kube_workers]\nb\n", []),
    ],
)
def test_a_run_for_control_planes_is_refused_without_one(tmp_path, playbook, inventory, arguments):
    status, output = run(tmp_path, playbook, inventory, *arguments)
    assert status != 0
    assert "This run has no host of kube_control_plane" in output


def test_a_slice_may_get_no_node(tmp_path):
    assert run(tmp_path, "join", "[web]\na\n", "-e", "kube_inventory_is_slice=true")[0] == 0


@pytest.mark.parametrize("task", ["Drain the node", "baremetal.kube.plan : Plan the*"])
def test_a_start_at_one_of_the_collections_tasks_is_refused_by_name(tmp_path, task):
    inventory = "[kube_workers]\na ansible_connection=none\n"
    status, output = run(tmp_path, "bootstrap", inventory, f"--start-at-task={task}")
    assert (status != 0, "--start-at-task would skip the plan" in output) == (True, True), output
