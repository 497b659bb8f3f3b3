"""The manual and the examples agree with the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.baremetal.kube.plugins.plugin_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS, read
from tools import variables_page

CHECKOUT = variables_page.CHECKOUT
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def test_the_variables_page_is_current():
    assert variables_page.PAGE.read_text() == variables_page.page(), "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_variables_and_files_that_exist(page):
    text = page.read_text()
    others = {"kube_control_plane", "kube_workers", "kube_report"}
    assert set(re.findall(r"\bkube_[a-z_]+", text)) - PARSERS.keys() - others == set()
    links = re.findall(r"\]\((?!https:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("inventory", sorted(CHECKOUT.glob("examples/*")), ids=lambda path: path.name)
def test_an_example_inventory_has_valid_variables(inventory):
    command = [Path(sys.executable).with_name("ansible-inventory"), "--inventory", inventory, "--list"]
    hosts = json.loads(subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout)
    assert hosts["kube_workers"]["hosts"]
    for variables in hosts["_meta"]["hostvars"].values():
        findings = Findings()
        read(variables, variables.get, findings)
        assert findings.problems + findings.warnings == []
