"""The rollout's failure budget, counted across batches by the real ansible-playbook. No module runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.modules import COLLECTIONS

STOPPED = "The rollout stops here, since w2 failed and kube_rollout_max_failures is 0"
# Past the budget, the guard looks for the plan, which this play has not made.
WENT_ON = "is internal"


@pytest.mark.parametrize(("budget", "expected"), [(0, STOPPED), (1, WENT_ON)])
def test_a_failure_in_one_batch_counts_against_the_next(tmp_path, budget, expected):
    tasks = [
        {"ansible.builtin.fail": {}, "when": "inventory_hostname == 'w2'"},
        {"baremetal.kube.node_guard": {"state": "armed"}, "when": "inventory_hostname == 'w4'"},
    ]
    play = {"hosts": "all", "serial": [1, 2, 1], "gather_facts": False, "connection": "local", "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    program = Path(sys.executable).with_name("ansible-playbook")
    done = subprocess.run(
        [program, "-i", "w1,w2,w3,w4", "--check", "-e", f"kube_rollout_max_failures={budget}", tmp_path / "play.yml"],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)},
        input="",
        capture_output=True,
        text=True,
    )
    assert expected in done.stdout
