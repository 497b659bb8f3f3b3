"""The one list of resources, the roles that follow it, and what carries it to a node."""

import base64
import dataclasses
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import transport
from ansible_collections.baremetal.kube.plugins.module_utils.model import codec
from ansible_collections.baremetal.kube.plugins.module_utils.model.change import Change, Key
from ansible_collections.baremetal.kube.plugins.module_utils.resources import steps
from ansible_collections.baremetal.kube.plugins.module_utils.resources.order import BY_NAME, ORDER, roles_of
from ansible_collections.baremetal.kube.plugins.module_utils.runner import Call
from ansible_collections.baremetal.kube.plugins.plugin_utils import payload
from support import probes
from support.modules import NODE_PYTHON

ROOT = Path(__file__).resolve().parents[2]


def walk(role, tasks):
    """Yield the role of each `converge` task, and the public module of each other, in the order in which they run."""
    for task in yaml.safe_load((ROOT / f"roles/{role}/tasks/{tasks}").read_text()) if isinstance(tasks, str) else tasks:
        yield from walk(role, task.get("block", []))
        for verb in ("import", "include"):
            if other := task.get(f"ansible.builtin.{verb}_role"):
                yield from walk(other["name"].rpartition(".")[2], f"{other.get('tasks_from', 'main')}.yml")
        if name := task.get("ansible.builtin.import_tasks"):
            yield from walk(role, name)
        if (options := task.get("baremetal.kube.converge")) and "only" not in options:
            assert options["role"] == role
            yield from (each.name for each in ORDER if each.role == role and not each.module)
        yield from (each.name for each in ORDER if f"baremetal.kube.{each.module}" in task)


@pytest.mark.parametrize("tasks", ["main.yml", "afterwards.yml"], ids=["a turn", "a new host"])
def test_the_roles_converge_every_resource_in_order(tasks):
    assert list(walk("rollout", tasks)) == [resource.name for resource in ORDER]


def test_each_resource_has_a_name_of_its_own_and_each_role_one_stretch():
    assert len(BY_NAME) == len(ORDER)
    roles = [resource.role for resource in ORDER]
    assert sorted(roles, key=roles_of(BY_NAME).index) == roles


def test_every_configuration_reaches_the_node_as_it_was_sent():
    planned = probes.first(api_vip="10.0.0.100", firewall="open")
    desired = dataclasses.replace(planned.desired(), pod_cidrs=["10.244.0.0/24"])
    configs = desired.configs(ORDER)
    assert {"host", "binaries", "containerd", "kubelet", "virtual IP", "routes"} <= configs.keys()
    assert codec.decode(codec.encode(configs)) == configs


@pytest.mark.parametrize("name", ["module_utils.system.commands:run", "module_utils.system.changes:Changes"])
def test_an_answer_can_make_nothing_but_a_dataclass(name):
    with pytest.raises(TypeError, match="is not a dataclass"):
        codec.decode(json.dumps({"__dataclass__": name}).encode())


def test_a_sealed_value_shows_nothing_of_itself():
    change = Change("file", keys=[Key("password", "hunter2", None)])
    sealed = transport.seal(change, "key")
    assert b"hunter2" not in base64.b64decode(sealed.partition(":")[2])
    assert transport.unseal(sealed, "key") == change


def test_the_node_module_needs_nothing_but_python(tmp_path):
    call = codec.encode(Call(codec.name_of(steps.converge), steps.Convergence({}, []), True, "key"))
    options = {"code": payload.build(), "call": base64.b64encode(call).decode()}
    source = (ROOT / "plugins/modules/node.py").read_text()
    source = source.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", json.dumps(options))
    printed = subprocess.check_output([NODE_PYTHON, "-I", "-S", "-W", "error"], input=source, text=True, cwd=tmp_path)
    reply = transport.unseal(json.loads(printed)["reply"], "key")
    assert (reply.error, reply.records) == (None, [])


def test_the_architecture_page_shows_the_virtual_ip_as_it_is():
    page = (ROOT / "docs/architecture.md").read_text()
    example = page.partition("```python\n")[2].partition("```")[0]
    assert "class VirtualIp(" in example
    assert example in (ROOT / "plugins/module_utils/resources/vip.py").read_text()
