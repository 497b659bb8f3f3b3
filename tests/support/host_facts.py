"""What the probe would find of an operating system that is fit to be a node."""

MIB = 1 << 20


def address(cidr, interface="eno1", stable=True):
    ip, _, prefix = cidr.partition("/")
    return {"ip": ip, "prefix": int(prefix), "interface": interface, "stable": stable}


def fit():
    return {
        "root": True,
        "systemd": True,
        "distribution": {"name": "Debian 13", "family": "debian", "supported": True},
        "hostname": "n1",
        "machine_id": "id-n1",
        "machine": "x86_64",
        "cpus": 2,
        "memory": 2048 * MIB,
        "cgroup_version": 2,
        "clock_offset": 0,
        "addresses": [address("10.0.0.5/24"), address("fd00::5/64")],
        "routes": [],
        "kernel_ra_interfaces": [],
        "listeners": {},
        "disks": {},
        "binaries": [],
        "swap": [],
        "later_sysctls": [],
        "firewall": None,
        "dropping_chains": [],
        "nameservers": {"/etc/resolv.conf": ["10.0.0.1"]},
        "resolved": False,
        "cni_before_ours": [],
        "has_our_conflist": False,
    }
