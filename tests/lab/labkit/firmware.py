"""The process that boots a host again after it has rebooted itself."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from labkit import paths, process
from labkit.host import Host

_RECORD = paths.STATE / "firmware.pid"


def start():
    command = ["env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-m", __name__]
    process.start(command, _RECORD, paths.STATE / "firmware.log")


def stop():
    process.end(_RECORD)


def _watch():
    boots = {}
    with ThreadPoolExecutor(max_workers=32) as pool:
        while paths.STATE.exists():
            for host in Host.existing():
                if host.asks_for_boot() and host.name not in boots:
                    boots[host.name] = pool.submit(host.boot_again)
            for name in [name for name, boot in boots.items() if boot.done()]:
                if error := boots.pop(name).exception():
                    print(f"{name} did not boot again: {error}", flush=True)
            time.sleep(0.5)


if __name__ == "__main__":
    _watch()
