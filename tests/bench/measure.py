"""Times commands in turn, and words the figures."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from labkit.shell import LabError

BASELINES = Path(__file__).with_name("baselines")
HEADER = "| Work | Measured | Baseline | Ratio | Target |\n|---|---|---|---|---|"


@dataclass
class Sample:
    seconds: float
    # The peak resident memory of the largest process: for a playbook, the controller or one of its forks.
    mebibytes: float = 0
    output: str = ""


@dataclass
class Row:
    work: str
    measured: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    is_met: bool = True

    def __str__(self):
        target = self.target if self.is_met else f"{self.target}, **missed**"
        return f"| {self.work} | {self.measured} | {self.baseline} | {self.ratio} | {target} |"


def at_most(work, ours, baseline, theirs, target, unit="s"):
    ratio = ours / theirs
    figures = (f"{ours:.1f} {unit}", f"{baseline}: {theirs:.1f} {unit}", f"{ratio:.2f}x")
    return Row(work, *figures, f"at most {target:g}x", ratio <= target)


def timed(*command, check=True, **env):
    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("r") as peak:
        # Linux starts a child's peak memory at its parent's, so the command is the child of a small program.
        measured = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *map(str, command)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.monotonic()
        process = subprocess.run(measured, env={**os.environ, **env}, check=False, **streams)
        seconds = time.monotonic() - started
        log.seek(0)
        output, kibibytes = log.read(), int(peak.read())
    if check and process.returncode:
        raise LabError(f"{command} failed:\n{output[-6000:]}")
    return Sample(seconds, kibibytes / 1024, output)


def playbook(name, *arguments, **options):
    """`name` is one of the collection's playbooks, or a path."""
    return timed("ansible-playbook", f"baremetal.kube.{name}" if isinstance(name, str) else name, *arguments, **options)


def ping(*arguments):
    return playbook(BASELINES / "ping.yml", *arguments)


def recap(sample, column):
    """One column of the play recap, by host."""
    return {host: int(count) for host, count in re.findall(rf"^(\S+) +: .*\b{column}=(\d+)", sample.output, re.M)}


def unchanged(sample):
    """A run that changed something is not the work that was to be measured."""
    changed = recap(sample, "changed")
    if not changed or any(changed.values()):
        raise LabError(f"This run was to change nothing:\n{sample.output[-6000:]}")
    return sample


def remote_calls(sample):
    """How many commands a run with -vvv sent to each address. With pipelining, a module run is one."""
    return Counter(re.findall(r"^<(\S+)> SSH: EXEC", sample.output, re.M))


@dataclass
class Bench:
    lab: object
    rounds: int

    def alternate(self, **sides):
        """Call each side in turn, round after round. Return the median Sample of each."""
        samples = {name: [] for name in sides}
        for _ in range(self.rounds):
            for name, side in sides.items():
                samples[name].append(side())
                latest = samples[name][-1]
                print(f"  {name}: {latest.seconds:.2f} s, {latest.mebibytes:.0f} MiB", file=sys.stderr)
        return [
            Sample(statistics.median(s.seconds for s in side), statistics.median(s.mebibytes for s in side))
            for side in samples.values()
        ]
