"""The collection as users install it."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def test_the_readmes_install_command_gives_playbooks_and_no_development_files(tmp_path):
    def run(program, *arguments):
        environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(tmp_path), "ANSIBLE_HOME": str(tmp_path)}
        command = [Path(sys.executable).with_name(program), *arguments]
        return subprocess.run(
            command, cwd=CHECKOUT, env=environment, input="", capture_output=True, text=True, check=True
        )

    run("ansible-galaxy", "collection", "install", ".", "--offline")
    installed = tmp_path / "ansible_collections/baremetal/kube"
    assert {path.name for path in installed.iterdir()} == {
        *("CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"),
        *("docs", "examples", "meta", "playbooks", "plugins", "roles"),
    }
    listed = run("ansible-playbook", "-i", "examples/single-host.ini", "--syntax-check", "baremetal.kube.bootstrap")
    assert str(installed) in listed.stdout
