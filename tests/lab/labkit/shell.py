"""Running commands and waiting, with errors that say what went wrong."""

import shlex
import subprocess
import time


class LabError(Exception):
    """The lab cannot do what was asked. The message is meant for the user."""


def call(*command, check=True, timeout=900, input=None, **options):
    """Run a command to its end and return the CompletedProcess, with its output as text."""
    argv = [str(word) for word in command]
    try:
        result = subprocess.run(argv, input=input or "", capture_output=True, text=True, timeout=timeout, **options)
    except FileNotFoundError as error:
        raise LabError(f"{error.filename} is missing. Run `make setup`.") from None
    except subprocess.TimeoutExpired:
        raise LabError(f"`{shlex.join(argv)}` did not end within {timeout} s.") from None
    if check and result.returncode:
        output = (result.stdout + result.stderr).strip()
        raise LabError(f"`{shlex.join(argv)}` exited with status {result.returncode}:\n{output}")
    return result


def wait_for(what, condition, timeout=30, interval=0.05):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"Gave up after {timeout} s of waiting for {what}.")
        time.sleep(interval)
    return value
