"""A service counts as converged by what its process runs with. The processes are real ones that only wait."""

import contextlib
import os
import shutil
import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import health
from ansible_collections.baremetal.kube.plugins.module_utils.system import service, systemd
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from support.tables import rows

THEIRS = "/etc/systemd/system/kubelet.service.d/99-theirs.conf"
CONFIG_DIR = f"--config-dir={paths.KUBELET_DROP_IN_DIR}"
FLAGS = ["--max-pods=44", "--node-labels=rack=b"]


@pytest.fixture
def start():
    """Start a shell that waits with these arguments, and return it as a unit."""
    with contextlib.ExitStack() as stack:

        def unit(*arguments, program="/bin/sh"):
            command = [program, "-c", "echo; read line", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            process.stdout.readline()
            return systemd.Unit("daemon", "active (running)", True, True, process.pid, 0, (THEIRS,), 0)

        yield unit


COMMAND_LINES = {
    "ours": ([CONFIG_DIR, *FLAGS], None),
    "ours after an operator's": (["--max-pods=1", CONFIG_DIR, *FLAGS], None),
    "the labels of its registration": ([CONFIG_DIR, "--max-pods=44", "--node-labels=rack=a"], None),
    "a unit that does not read our env file": ([CONFIG_DIR], "--max-pods=44"),
    "a unit that does not read our drop-in": (FLAGS, CONFIG_DIR),
    "an operator's after ours": ([CONFIG_DIR, *FLAGS, "--max-pods=1"], "--max-pods=44"),
}


@rows(("arguments", "lacking"), COMMAND_LINES)
def test_our_flags_must_be_the_last_word_on_the_kubelets_command_line(monkeypatch, start, arguments, lacking):
    monkeypatch.setattr(health, "require_healthy", lambda url: None)
    refusal = pytest.raises(KubeError, match=rf"lacks {lacking}\.\n.* in one of {THEIRS}\.")
    with refusal if lacking else contextlib.nullcontext():
        health.check(start(*arguments), FLAGS)


def test_a_binary_that_a_cut_run_replaced_is_restarted_once_the_next_time(monkeypatch, start, tmp_path):
    binary, commands = shutil.copy("/bin/sh", tmp_path / "daemon"), []
    units = [start(program=binary)]

    def systemctl(verb, *_):
        commands.append(verb)
        if verb == "start":
            units.append(start(program=binary))

    def converge(check_mode=False):
        changes = Changes(check_mode)
        service.converge(wanted, state, changes)
        return changes.actions

    monkeypatch.setattr(systemd, "systemctl", systemctl)
    monkeypatch.setattr(systemd, "show", lambda name: units[-1])
    wanted, state = service.Service("daemon", [], lambda unit: None, 0, str(binary)), State(str(tmp_path))
    state.set(wanted.entry, wanted.digest)
    assert converge() == []

    os.replace(shutil.copy("/bin/sh", tmp_path / "new"), binary)
    assert (converge(check_mode=True), commands) == (["restart daemon: its binary changed"], [])
    assert (converge(), commands) == (["restart daemon: its binary changed"], ["daemon-reload", "stop", "start"])
    assert converge() == []
