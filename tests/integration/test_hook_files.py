"""The operator's task files are parsed before any change, by Ansible itself."""

import json
import os
import subprocess
import sys
from pathlib import Path

ACTION = """
from ansible_collections.baremetal.kube.plugins.plugin_utils.action import Action
from ansible_collections.baremetal.kube.plugins.plugin_utils.steps import hooks

class ActionModule(Action):
    def faults(self):
        open(self.args["to"], "w").write("\\n".join(hooks.problems(self)))
"""
PING = "- ansible.builtin.ping:\n"
FILES = {
    "plain": (PING, None),
    "windows": ("\ufeff" + PING.replace("\n", "\r\n"), None),
    "imports": ("- ansible.builtin.import_tasks: plain.yml\n", None),
    "role": ("- ansible.builtin.import_role: {name: own}\n", None),
    "block": ("- block: [{ansible.builtin.ping: }]\n  when: undefined_until_then\n", None),
    "misspelt": ("- ansible.builtin.pnig:\n", "ansible.builtin.pnig"),
    "lost": ("- ansible.builtin.import_tasks: absent.yml\n", "cannot be read as tasks"),
    "playbook": ("- hosts: all\n", "is a playbook"),
    "mapping": ("a: b\n", "is not a list of tasks"),
    "broken": ("- ping: [\n  password: hunter2 : :\n", "cannot be read as tasks"),
}


def test_a_file_that_would_end_the_run_in_a_turn_is_named(tmp_path):
    texts = {f"hooks/{name}.yml": text for name, (text, _) in FILES.items()}
    variables = {"kube_before_node_tasks": list(texts)}
    play = {
        "hosts": "all",
        "gather_facts": False,
        "vars": variables,
        "tasks": [{"own": {"step": "faults", "to": "said"}}],
    }
    texts |= {"action_plugins/own.py": ACTION, "roles/own/tasks/main.yml": PING, "play.yml": json.dumps([play])}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, newline="")

    command = [
        Path(sys.executable).with_name("ansible-playbook"),
        "--inventory=nowhere,",
        "--connection=local",
        "play.yml",
    ]
    env = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(Path(__file__).parents[2] / ".collections")}
    subprocess.run(command, cwd=tmp_path, env=env, check=True, input="")

    lines = (tmp_path / "said").read_text().splitlines()
    said = {Path(line.split()[1]).stem: line for line in lines}
    assert set(said) == {name for name, (_, fault) in FILES.items() if fault}, lines
    assert [line for name, line in said.items() if FILES[name][1] not in line or "hunter2" in line] == []
