import json
import os
import signal
import subprocess
import sys

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.system import files
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes, File
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from support.modules import COLLECTIONS, snapshot

DIES_HALFWAY = f"""
import os, signal, sys
from {files.__name__} import replacing
with replacing(sys.argv[1], 0o644) as stream:
    stream.write(b"half")
    stream.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "etcd.yaml"
    path.write_text("old")
    return path


def test_a_killed_writer_leaves_nothing_loadable_and_the_next_tidies_up(path):
    done = subprocess.run([sys.executable, "-c", DIES_HALFWAY, path], env={"PYTHONPATH": str(COLLECTIONS)})
    (leftover,) = set(path.parent.iterdir()) - {path}
    assert (done.returncode, path.read_text()) == (-signal.SIGKILL, "old")
    assert (leftover.name[0], leftover.suffix, leftover.stat().st_mode & 0o777) == (".", ".baremetal-tmp", 0o600)
    files.write_text(str(path), "new")
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_names_the_file_and_leaves_it(path):
    with pytest.raises(KubeError, match=r"etcd\.yaml: No space"), files.replacing(str(path), 0o644):
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(path):
    os.chown(path, 1234, 5678)
    files.write_text(str(path), "new", 0o640)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 5678, 0o640)


def test_a_link_is_followed(path):
    link = path.with_name("link")
    link.symlink_to(path.name)
    files.write_text(str(link), "new")
    assert (link.is_symlink(), path.read_text()) == (True, "new")


def test_latin_1_and_line_ends_are_kept_and_can_be_shown(path):
    path.write_bytes(b"# caf\xe9\r\n")
    changes = Changes(check_mode=False)
    changes.put(File(str(path), files.read_text(str(path)) + "a\n"))
    assert path.read_bytes() == b"# caf\xe9\r\na\n"
    json.dumps(changes.report(with_diff=True), ensure_ascii=False).encode()


def test_check_mode_reports_the_same_and_writes_nothing(path):
    def report(check_mode):
        changes = Changes(check_mode)
        changes.put(File(str(path), None))
        changes.put(File(str(path.parent / "a/b.toml"), 'password = "hunter2"\n', 0o600))
        return changes.report(with_diff=True)

    before, predicted = snapshot(path.parent), report(True)
    assert snapshot(path.parent) == before
    assert report(False) == predicted
    assert "hunter2" not in str(predicted)
    assert not report(False)["changed"]


SHARED = {
    "a line in the middle": ("pw=hunter2\na\nb\n", "pw=hunter2\nc\nb\n", "(at line 2)\na\n", "(at line 2)\nc\n"),
    "a line after one with no end": ("pw=hunter2", "pw=hunter2\na\n", "(at line 2)\n", "(at line 2)\na\n"),
    "a copy": (None, "pw=hunter2\n", "", "(not shown; lines: 1)\n"),
    "its removal": ("pw=hunter2\n", None, "(not shown; lines: 1)\n", ""),
    "a line of a key": (
        "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n",
        "-----BEGIN PRIVATE KEY-----\nhunter3\n-----END PRIVATE KEY-----\n",
        "",
        "(a secret value changes)\n",
    ),
}


@pytest.mark.parametrize(("old", "new", "before", "after"), SHARED.values(), ids=list(SHARED))
def test_the_diff_of_a_shared_file_has_only_the_lines_that_change(tmp_path, old, new, before, after):
    path, changes = str(tmp_path / "theirs"), Changes(check_mode=False)
    if old is not None:
        files.write_text(path, old)
    changes.put(File(path, new, shared=True))
    (diff,) = changes.report(with_diff=True)["diff"]
    assert (diff["before"], diff["after"], files.read_text(path)) == (before, after, new)


def test_state_is_private_and_names_its_format(tmp_path):
    state, path = State(str(tmp_path)), tmp_path / "state.json"
    for name, value in (("a", [1]), ("b", 2), ("b", None)):
        state.set(name, value)
    assert json.loads(path.read_text()) == {"format": 1, "entries": {"a": [1]}}
    assert path.stat().st_mode & 0o777 == 0o600
    before = snapshot(tmp_path)
    State(str(tmp_path)).set("a", [1])
    assert snapshot(tmp_path) == before


UNREADABLE = {
    "a newer format": ('{"format": 2, "entries": {}}', "Upgrade the collection"),
    "a newer format of another shape": ('{"format": 2, "records": []}', "Upgrade the collection"),
}


@pytest.mark.parametrize(("text", "message"), UNREADABLE.values(), ids=list(UNREADABLE))
def test_state_that_cannot_be_read_is_refused(tmp_path, text, message):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(KubeError, match=message):
        State(str(tmp_path))


@pytest.mark.parametrize("text", ["[]", '{"format": 1}', '{"format": 1, "entr'])
def test_damaged_state_counts_as_empty_and_is_kept_in_a_copy(tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    state = State(str(tmp_path))
    assert state.is_empty
    state.set("a", 1)
    assert (State(str(tmp_path)).get("a"), (tmp_path / "state.json.damaged").read_text()) == (1, text)
