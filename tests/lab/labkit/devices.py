"""The device allow-list, as a BPF program on the lab's cgroup.

This is the only device controller of cgroup v2. It also serves beside v1, through the `unified`
hierarchy. An allow-list in v1's own controller would make runc fail on kube-proxy: runc allows
every device to a privileged pod, and v1 refuses a child what its parent lacks.
"""

import ctypes
import os
import struct

from labkit.shell import LabError

# Character devices as (major, minor): null, zero, full, random, urandom, tty, ptmx, any pty.
ALLOWED = ((1, 3), (1, 5), (1, 7), (1, 8), (1, 9), (5, 0), (5, 2), (136, None))

# From linux/bpf.h, and the system call table of x86-64.
SYS_BPF = 321
PROG_LOAD, PROG_ATTACH = 5, 8
PROG_TYPE_CGROUP_DEVICE, ATTACH_CGROUP_DEVICE, ALLOW_MULTI = 15, 6, 2
LOAD_WORD, AND, MOVE, SKIP_UNLESS_EQUAL, EXIT = 0x61, 0x57, 0xB7, 0x55, 0x95
CHARACTER_DEVICE = 2
RESULT, CONTEXT, KIND, MAJOR, MINOR = range(5)


def restrict(cgroup):
    """Deny all but ALLOWED in a cgroup v2 directory and below, whatever its descendants allow."""
    instructions = _program()
    code = ctypes.create_string_buffer(b"".join(instructions))
    licence = ctypes.create_string_buffer(b"")
    addresses = ctypes.addressof(code), ctypes.addressof(licence)
    program = _bpf(PROG_LOAD, struct.pack("IIQQ", PROG_TYPE_CGROUP_DEVICE, len(instructions), *addresses))
    directory = os.open(cgroup, os.O_RDONLY)
    try:
        _bpf(PROG_ATTACH, struct.pack("IIII", directory, program, ATTACH_CGROUP_DEVICE, ALLOW_MULTI))
    finally:
        os.close(directory)
        os.close(program)


def _program():
    program = [
        _instruction(LOAD_WORD, KIND, source=CONTEXT, offset=0),
        _instruction(AND, KIND, value=0xFFFF),
        _instruction(LOAD_WORD, MAJOR, source=CONTEXT, offset=4),
        _instruction(LOAD_WORD, MINOR, source=CONTEXT, offset=8),
    ]
    for major, minor in ALLOWED:
        rule = _verdict(1)
        for register, value in ((MINOR, minor), (MAJOR, major), (KIND, CHARACTER_DEVICE)):
            if value is not None:
                rule.insert(0, _instruction(SKIP_UNLESS_EQUAL, register, offset=len(rule), value=value))
        program += rule
    return program + _verdict(0)


def _verdict(allowed):
    return [_instruction(MOVE, RESULT, value=allowed), _instruction(EXIT, 0)]


def _instruction(operation, register, source=0, offset=0, value=0):
    return struct.pack("<BBhi", operation, source << 4 | register, offset, value)


def _bpf(command, attributes):
    result = ctypes.CDLL(None, use_errno=True).syscall(SYS_BPF, command, attributes, len(attributes))
    if result < 0:
        raise LabError(f"Cannot restrict the lab's devices: bpf: {os.strerror(ctypes.get_errno())}.")
    return result
