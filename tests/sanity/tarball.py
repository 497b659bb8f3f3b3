"""Builds the collection, and judges the tarball as Galaxy and Ansible's own linters do. It needs no network."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
# Every other test of ansible-test downloads its own tools, but for two that do not suit this code:
# no-assert, since mypy takes its types from asserts, and replace-urlopen, since a node runs without Ansible's library.
SANITY = (
    *("action-plugin-docs", "compile", "empty-init", "ignores", "line-endings", "no-get-exception"),
    *("no-illegal-filenames", "no-smart-quotes", "shebang", "symlinks", "use-argspec-type-path", "use-compat-six"),
)


def run(home, directory, program, *arguments, refused=None):
    """Stop with the program's output if it fails, or prints what matches `refused`."""
    environment = {
        **os.environ,
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "ANSIBLE_COLLECTIONS_PATH": str(home),
        # `make lint` has run it on the same files, with the same profile and fewer rules left out.
        "GALAXY_IMPORTER_RUN_ANSIBLE_LINT": "false",
    }
    command = [BIN / program, *arguments]
    done = subprocess.run(command, cwd=directory, env=environment, input="", capture_output=True, text=True)
    if done.returncode or (refused and re.search(refused, done.stdout)):
        sys.exit(f"{done.stdout}{done.stderr}\n`{program} {' '.join(map(str, arguments))}` found problems.")


def main(home):
    run(home, CHECKOUT, "ansible-galaxy", "collection", "build", "--output-path", home)
    (tarball,) = home.glob("*.tar.gz")
    # The importer ends with status 0 after a warning or an error that Galaxy would show with the release.
    run(home, home, "python", "-m", "galaxy_importer.main", tarball, refused=r"(?m)^(WARNING|ERROR): ")

    run(home, home, "ansible-galaxy", "collection", "install", "--offline", tarball)
    installed = home / "ansible_collections/baremetal/kube"
    run(home, installed, "antsibull-docs", "lint-collection-docs", "--plugin-docs", ".")
    python = "--python={}.{}".format(*sys.version_info)
    run(home, installed, "ansible-test", "sanity", "--local", python, *(f"--test={name}" for name in SANITY))
    print(f"{tarball.name} passes galaxy-importer, antsibull-docs and {len(SANITY)} tests of ansible-test sanity.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
