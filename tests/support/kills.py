"""Chooses the tasks after which a test kills a run: a sample that the commit decides, or with KILL_ALL=1 all."""

import os
import random
import secrets

from labkit.paths import CHECKOUT
from labkit.shell import call


def points(check, sample, capsys):
    """`check` is the run's prediction."""
    assert check.changing_tasks
    commit = call("git", "-C", CHECKOUT, "rev-parse", "--short", "HEAD", check=False).stdout.strip()
    seed, every = os.environ.get("KILL_SEED") or commit or secrets.token_hex(4), range(1, len(check.changing_tasks) + 1)
    chosen = list(every) if os.environ.get("KILL_ALL") else random.Random(seed).sample(every, min(sample, len(every)))
    with capsys.disabled():
        print(f" KILL_SEED={seed} kills after the changing tasks {chosen} of {len(every)} ", end="")
    return chosen
