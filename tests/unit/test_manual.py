"""The manual and the examples agree with the code."""

import ast
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import fleet
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import kubespray
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS, read
from support import containerd_facts, nodes, probes
from tools import variables_page

CHECKOUT = variables_page.CHECKOUT
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
KUBESPRAY = CHECKOUT / "docs/kubespray.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def table_rows(page, header):
    """The cells of every row of the tables with this header."""
    bodies = re.findall(rf"(?m)^{re.escape(header)}\n.*\n((?:\|.*\n)+)", page.read_text())
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for body in bodies for line in body.splitlines()]
    assert rows
    return rows


def test_the_variables_page_is_current_and_complete():
    text = variables_page.PAGE.read_text()
    assert text == variables_page.page(), "Run `make docs`."
    assert set(re.findall(r"(?m)^\| `(\w+)`", text)) == PARSERS.keys()


@each_page
def test_a_page_names_only_variables_that_exist(page):
    text = page.read_text()
    if page == KUBESPRAY:
        text = re.sub(r"(?m)^\|[^|]*", "", text)
    others = {CONTROL_PLANES, WORKERS, "kube_report"}
    assert set(re.findall(r"\bkube_[a-z_]+", text)) - PARSERS.keys() - others == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_a_page_links_only_to_files_and_headings_that_exist(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_playbook():
    rows = table_rows(CHECKOUT / "README.md", "| Playbook | What it does |")
    assert {row[0].strip("`") for row in rows} == {path.stem for path in CHECKOUT.glob("playbooks/*.yml")}


def test_the_readme_lists_every_page():
    rows = table_rows(CHECKOUT / "README.md", "| Job | Page | What it covers |")
    listed = {name for row in rows for name in re.findall(r"\(docs/([^)]+)\)", row[1])}
    assert listed == {path.name for path in CHECKOUT.glob("docs/*.md")}


def test_the_kubespray_table_marks_the_names_that_are_refused_and_gives_the_same_remedy():
    rows = table_rows(KUBESPRAY, "| Kubespray | Here | Note |")
    marked = {name: ours.strip("`") for theirs, ours, _ in rows for name in re.findall(r"`(\w+)`\\\*", theirs)}
    assert marked == kubespray.NAMES
    rows = table_rows(KUBESPRAY, "| Kubespray | Do here |")
    assert {name for theirs, _ in rows for name in re.findall(r"`(\w+)`", theirs)} == kubespray.PROTECTIONS.keys()


def test_the_kubespray_pages_patches_apply():
    flags, files = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", KUBESPRAY.read_text()))
    planned = probes.first(**without_prefix(flags))
    assert planned.problems == []
    assert {"name": "node-cidr-mask-size", "value": "25"} in planned.documents.cluster["controllerManager"]["extraArgs"]
    server = nodes.rendered(control_plane=True, **without_prefix(files)).cluster["apiServer"]
    (argument,), (volume,) = server["extraArgs"], server["extraVolumes"]
    assert argument["value"] == volume["mountPath"]


@functools.cache
def messages():
    """Every text in the plugins, with … for each value that is put into it, and every line of the roles' tasks."""
    found = [line for path in CHECKOUT.glob("roles/*/tasks/*.yml") for line in path.read_text().splitlines()]
    for path in CHECKOUT.glob("plugins/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.JoinedStr):
                found.append("".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                found.append(node.value)
    return found


QUOTED = [
    row[0].strip("`") for row in table_rows(CHECKOUT / "docs/troubleshooting.md", "| Message | Cause and remedy |")
]


@pytest.mark.parametrize("quoted", QUOTED)
def test_a_message_in_troubleshooting_is_in_the_source(quoted):
    pattern = re.compile(".+".join(map(re.escape, quoted.split("…"))))
    assert any(map(pattern.search, messages()))


def without_prefix(variables):
    return {name.removeprefix("kube_"): value for name, value in variables.items() if name.startswith("kube_")}


@pytest.mark.parametrize("inventory", sorted(CHECKOUT.glob("examples/*")), ids=lambda path: path.name)
def test_an_example_inventory_passes_the_preflight_on_fit_hosts(inventory):
    command = [Path(sys.executable).with_name("ansible-inventory"), "--inventory", inventory, "--list"]
    listed = json.loads(subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout)
    groups = {name: listed.get(name, {}).get("hosts", []) for name in (CONTROL_PLANES, WORKERS)}
    hosts = list(dict.fromkeys(groups[CONTROL_PLANES] + groups[WORKERS]))
    assert groups[WORKERS]
    new, live = Cluster(init_host=hosts[0], api_host=hosts[0]), probes.cluster(ca_hashes=[])
    cluster = new if groups[CONTROL_PLANES] else live

    summaries, disks = {}, containerd_facts.disks() | containerd_facts.disks("/data/containerd")
    for number, host in enumerate(hosts, 101):
        variables, findings = listed["_meta"]["hostvars"][host], Findings()
        read(variables, variables.get, findings)
        addresses = [probes.address(f"10.0.0.{number}/24"), probes.address(f"fd00:10::{number}/64")]
        planned = probes.plan(
            {"hostname": host, "machine_id": host, "addresses": addresses, **containerd_facts.found(disks=disks)},
            within=cluster,
            control_plane=host in groups[CONTROL_PLANES],
            size=len(hosts),
            **without_prefix(variables),
        )
        assert findings.warnings + planned.problems == []
        summaries[host] = planned.summary()
    assert list(fleet.problems(summaries, cluster, groups, enrols=True)) == []
