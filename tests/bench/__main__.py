"""Measures the collection against baselines on the lab, and prints a table. See docs/performance.md."""

import argparse
import contextlib
import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = map(str, (TESTS, TESTS / "lab", TESTS.parent / ".collections"))

from bench import drains, fleet, patches, pod_cidr, small_cluster, way_back  # noqa: E402
from bench.measure import HEADER, Bench  # noqa: E402
from labkit import fabric  # noqa: E402
from labkit.lab import Lab  # noqa: E402

BENCHMARKS = {
    "bootstrap": small_cluster.bootstrap,
    "converged": small_cluster.converged,
    "rollout": small_cluster.rollout,
    "restore": way_back.restore,
    "backup": way_back.backup,
    "limit": fleet.limit,
    "podcidr": pod_cidr.latency,
    "workers": fleet.workers,
    "blank": fleet.blank,
    "check": fleet.check,
    "patches": patches.growth,
    "drains": drains.growth,
}
WITHOUT_LAB = {"patches", "drains"}


@contextlib.contextmanager
def entered_lab():
    lab = Lab()
    lab.up(control_planes=0, workers=0)
    try:
        with fabric.entered():
            environment = lab.env()
            os.environ.clear()
            os.environ.update(environment)
            yield lab
    finally:
        lab.down()


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side (default 3)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")

    names, rows = arguments.names or list(BENCHMARKS), []
    with contextlib.nullcontext() if set(names) <= WITHOUT_LAB else entered_lab() as lab:
        try:
            for name in names:
                print(f"{name}:", file=sys.stderr)
                rows.extend(BENCHMARKS[name](Bench(lab, arguments.rounds)))
        finally:
            print("\n".join([HEADER, *map(str, rows)]))


main()
