"""labctl: real Debian hosts for tests and the demo. See docs/lab.md."""

import argparse
import os
import signal
import sys

from labkit.lab import Lab
from labkit.shell import LabError

SIZED = {
    "up": "create the lab, with blank hosts",
    "hosts": "replace all hosts by blank ones, and reset the inventory",
}
PER_HOST = {
    "add": "add a blank host",
    "wipe": "reinstall a host, blank and with a new machine id",
    "stop": "cut a host's power; it stays in the inventory",
    "start": "power a host on",
    "reboot": "shut a host down and start it again",
}
PER_NAME = {
    "save": "save the running hosts, the inventory and the kubeconfig",
    "boot": "replace all hosts by a copy of saved ones, and wait until its cluster works",
    "discard": "delete a saved cluster",
}
PLAIN = {
    "prepare": "fill the cache",
    "offline": "stop the file server and the registry",
    "online": "start them again",
    "down": "remove the lab",
}


def main():
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.verb in ("exec", "run") and not arguments.command:
        parser.error(f"{arguments.verb} needs a command")
    # Lets `up` clean up after itself when it is terminated.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _perform(Lab(), arguments)
    except LabError as error:
        sys.exit(f"labctl: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _perform(lab, arguments):
    verb = arguments.verb
    if verb == "exec":
        _become([*lab.host_prefix(arguments.host), *arguments.command], os.environ)
    elif verb == "run":
        _become([*lab.controller_prefix(), *arguments.command], lab.env())
    elif verb in SIZED:
        getattr(lab, verb)(arguments.control_planes, arguments.workers)
        for name in lab.names():
            print(f"{name:4} {lab.address(name):12} {lab.address(name, 6)}")
        print(f"inventory: {lab.inventory_dir}")
    elif verb in PER_HOST:
        getattr(lab, verb)(arguments.host)
    elif verb in PER_NAME:
        getattr(lab, verb)(arguments.name)
    else:
        getattr(lab, verb)()


def _become(command, environment):
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)


def _parser():
    parser = argparse.ArgumentParser(prog="labctl", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for verb, summary in SIZED.items():
        sized = verbs.add_parser(verb, help=summary)
        sized.add_argument("--control-planes", type=int, default=1, metavar="N")
        sized.add_argument("--workers", type=int, default=2, metavar="N")
    for verb, summary in PER_HOST.items():
        verbs.add_parser(verb, help=summary).add_argument("host")
    for verb, summary in PER_NAME.items():
        verbs.add_parser(verb, help=summary).add_argument("name")
    on_host = verbs.add_parser("exec", help="run a command on a host")
    on_host.add_argument("host")
    on_host.add_argument("command", nargs=argparse.REMAINDER)
    as_controller = verbs.add_parser("run", help="run a command as the controller")
    as_controller.add_argument("command", nargs=argparse.REMAINDER)
    for verb, summary in PLAIN.items():
        verbs.add_parser(verb, help=summary)
    return parser
