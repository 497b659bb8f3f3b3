"""What the probe would find of an operating system that is fit to be a node."""

MIB = 1 << 20


def address(cidr, interface="eno1", stable=True, mtu=1500):
    ip, _, prefix = cidr.partition("/")
    return {"ip": ip, "prefix": int(prefix), "interface": interface, "stable": stable, "mtu": mtu}


def disk(device=1, free=50_000, **more):
    sizes = {"size": free * MIB, "free": free * MIB, "inodes": 100_000, "free_inodes": 90_000}
    return {"device": device, **sizes, "read_only": False, "noexec": False, "file_in_the_way": None, **more}


def kernel(**found):
    return {"unloaded": [], "unavailable": [], "absent": [], "read_only": [], **found}


def leftovers(**found):
    return {"manifests": [], "credentials": [], "in_etcd_directory": [], "units": [], "interfaces": [], **found}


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
        "filter_tables": [],
        "kernel": kernel(),
        "leftovers": leftovers(),
        "nameservers": {"/etc/resolv.conf": ["10.0.0.1"]},
        "resolved": False,
        "cni_before_ours": [],
        "has_our_conflist": False,
    }
