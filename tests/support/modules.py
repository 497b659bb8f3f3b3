"""Runs the collection's modules on this machine: directly, which is quick, or through ansible-playbook.

BAREMETAL_NODE_PYTHON picks the modules' interpreter.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ansible
from ansible_collections.baremetal.kube.plugins.module_utils.runner import attempt
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from labkit import programs

COLLECTIONS = Path(__file__).resolve().parents[2] / ".collections"
NODE_PYTHON = os.environ.get("BAREMETAL_NODE_PYTHON", sys.executable)


@functools.cache
def _ansible_alone():
    """A directory from which any Python can import ansible.module_utils, and no other library."""
    directory = tempfile.TemporaryDirectory()
    Path(directory.name, "ansible").symlink_to(ansible.__path__[0])
    return directory


def node_path():
    return os.pathsep.join([str(COLLECTIONS), _ansible_alone().name])


def _environment(extra):
    inherited = {name: value for name, value in os.environ.items() if name != "NODE_NAME"}
    return {**inherited, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS), **(extra or {})}


class ModuleRun:
    """A module in a process of its own, as on a node. `prefix` is a command to run it under."""

    def __init__(self, module, /, *, check=False, diff=False, env=None, prefix=(), **options):
        arguments = {**options, "_ansible_check_mode": check, "_ansible_diff": diff}
        reader, writer = os.pipe()
        self.process = subprocess.Popen(
            [*prefix, NODE_PYTHON, "-m", f"ansible_collections.baremetal.kube.plugins.modules.{module}"],
            env=_environment({"PYTHONPATH": node_path(), **(env or {})}),
            stdin=reader,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        os.close(reader)
        with open(writer, "w") as stream:
            json.dump({"ANSIBLE_MODULE_ARGS": arguments}, stream, default=str)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def result(self):
        """Wait for the result, which always has `failed`, and `warnings` as text."""
        output, errors = self.process.communicate(timeout=120)
        assert output.strip(), errors
        result = json.loads(output)
        assert not result.get("deprecations")
        warnings = [text if isinstance(text, str) else text["event"]["msg"] for text in result.get("warnings", [])]
        return {"failed": False, **result, "warnings": warnings}


def run(module, /, **options):
    with ModuleRun(module, **options) as started:
        return started.result()


def succeed(module, /, **options):
    result = run(module, **options)
    assert not result["failed"], result["msg"]
    return result


def refuse(module, /, **options):
    """Return the message of a run that must fail without changing anything."""
    result = run(module, **options)
    assert result["failed"], result
    assert not result.get("changed"), result
    return result["msg"]


def outcome(step, request, changes=None):
    """Run a step in this process. Return its changes as a task reports them, its answer, and any error as `msg`."""
    changes = changes or Changes(check_mode=False)
    reply = attempt(step, request, changes)
    failure = {} if reply.error is None else {"failed": True, "msg": reply.error}
    answer = reply.answer if isinstance(reply.answer, dict) else {"answer": reply.answer}
    return {**changes.report(with_diff=True), "warnings": reply.warnings, **answer, **failure}


def playbook(directory, tasks, *arguments):
    """Run tasks on localhost and return the output."""
    path_with_kubectl = os.pathsep.join([str(programs.kubernetes()), os.environ["PATH"]])
    play = {"hosts": "all", "gather_facts": False, "vars": {"ansible_python_interpreter": NODE_PYTHON}}
    path = directory / "playbook.yml"
    path.write_text(json.dumps([{**play, "tasks": tasks}], default=str))
    done = subprocess.run(
        [
            Path(sys.executable).with_name("ansible-playbook"),
            "-i",
            "localhost,",
            "-c",
            "local",
            path,
            *arguments,
        ],
        env=_environment({"ANSIBLE_NOCOLOR": "1", "ANSIBLE_PIPELINING": "1", "PATH": path_with_kubectl}),
        cwd=directory,
        input="",
        capture_output=True,
        text=True,
        timeout=120,
    )
    output = done.stdout + done.stderr
    assert done.returncode == 0, output
    assert "[DEPRECATION WARNING]" not in output
    return output


def snapshot(directory):
    """Return enough about a tree to tell whether anything in it was touched."""
    found = {path: path.lstat() for path in directory.rglob("*")}
    return {path: (stat.st_ino, stat.st_mode, stat.st_size, stat.st_mtime_ns) for path, stat in found.items()}
