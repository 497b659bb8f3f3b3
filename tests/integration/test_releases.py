"""The modules and filters work on the oldest and newest ansible-core, and on the nodes' oldest and newest Python."""

import os
import re
from dataclasses import replace

import pytest
from labkit.paths import CHECKOUT
from labkit.shell import call
from support import modules
from support.toolchains import NEWEST, OLDEST

IMPORT_ALL = "import importlib, sys; print(len([importlib.import_module(name) for name in sys.argv[1:]]))"


@pytest.mark.parametrize("toolchain", [OLDEST, pytest.param(NEWEST, marks=pytest.mark.extended)], ids=["3.9", "3.13"])
def test_all_node_side_code_loads_with_no_library_and_no_warning(toolchain):
    files = [path for part in ("modules", "module_utils") for path in (CHECKOUT / "plugins" / part).rglob("*.py")]
    names = [".".join(path.relative_to(CHECKOUT).with_suffix("").parts) for path in files]
    command = [toolchain.fetch()[1] / "bin/python3", "-B", "-W", "error", "-c", IMPORT_ALL]
    names = [f"ansible_collections.baremetal.kube.{name}" for name in names]
    assert int(call(*command, *names, env={"PYTHONPATH": modules.node_path()}).stdout) == len(files) > 100


@pytest.mark.extended
@pytest.mark.parametrize(
    "toolchain", [replace(each, with_pytest=True) for each in (OLDEST, NEWEST)], ids=["oldest", "newest"]
)
def test_the_module_tests_pass(toolchain):
    controller, node_python = toolchain.fetch()
    uses_modules = re.compile(r"^from support(\.modules| import .*\bmodules\b)", re.MULTILINE)
    files = [path for part in ("unit", "integration") for path in (CHECKOUT / "tests" / part).glob("test_*.py")]
    tests = sorted(path for path in files if uses_modules.search(path.read_text()))
    variables = {
        "PATH": f"{controller}/bin{os.pathsep}{os.environ['PATH']}",
        "BAREMETAL_NODE_PYTHON": str(node_python / "bin/python3"),
    }
    command = [controller / "bin/pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider", "-m", "not extended"]
    done = call(*command, *tests, cwd=CHECKOUT, env=os.environ | variables, check=False, timeout=3600)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
