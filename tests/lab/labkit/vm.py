"""A lab worker with a kernel of its own: a QEMU guest in software emulation, plugged into the fabric.

It keeps its state where a lab host does, so it is in the inventory, and `labctl down` removes it.
"""

from labkit import controller, debian, downloads, fabric, process, servers, ssh, vm_image
from labkit.disk import MASKED
from labkit.host import Host
from labkit.shell import LabError, call, wait_for

SWAP_FILE = "/swapfile"
BOOT_TIMEOUT = 900
_REPOSITORY = "debian-13"
_KERNEL_ARGUMENTS = (
    "root=/dev/vda rw console=ttyS0 net.ifnames=0 quiet "
    # For speed. At a random address, QEMU would translate a program anew each time it starts.
    "norandmaps nokaslr mitigations=off init_on_alloc=0 cryptomgr.notests"
)
# Slow, and of no use here. AppArmor stays on, and containerd loads its own profile.
_MASKED = (*MASKED, "apparmor.service", "ldconfig.service", "systemd-journal-catalog-update.service")

_CONNECTION = """\
[connection]
id=fabric
type=ethernet
interface-name=eth0

[ipv4]
method=manual
address1={host4}/24,{gateway4}
dns={gateway4}

[ipv6]
method=manual
address1={host6}/64,{gateway6}
"""
_MAKE_SWAP = f"""
fallocate --length=128M {SWAP_FILE}; chmod 600 {SWAP_FILE}; mkswap {SWAP_FILE}
echo '{SWAP_FILE} none swap sw 0 0' >> /etc/fstab
systemctl daemon-reload; swapon --all
"""


def prepare():
    """Install QEMU, and fill the cache with the guest's system."""
    debian.install("e2fsprogs", "qemu-system-x86")
    vm_image.kernel()


class Guest(Host):
    def __init__(self, name, kernel_arguments="", processors=1, memory_mib=2048, copies=()):
        """`copies` are directories of this machine that the guest's disk is to have too."""
        super().__init__(name)
        self._size, self._copies = ("-smp", processors, "-m", memory_mib), copies
        self._kernel_arguments = f"{_KERNEL_ARGUMENTS} {kernel_arguments}"
        self._disk = self.directory / "disk.img"
        self._console = self.directory / "boot.log"

    def add(self):
        """Install and boot the guest, with swap on zram and in a file, and put it in the inventory."""
        for file in vm_image.repository().iterdir():
            downloads.publish(f"{_REPOSITORY}/{file.name}", file.read_bytes())
        self.install()
        self.start()
        self.sh(_MAKE_SWAP)
        controller.write_hosts(Host.existing())

    def install(self):
        self.directory.mkdir(parents=True)
        key, gateway = self.directory / "host_key", fabric.address(1)
        ssh.generate_key(key)
        connection = _CONNECTION.format(
            host4=self.address(4), host6=self.address(6), gateway4=gateway, gateway6=fabric.address(1, 6)
        )
        files = {
            "etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
            "etc/hostname": f"{self.name}\n",
            "etc/hosts": f"127.0.0.1 localhost\n::1 localhost\n{self.address()} {self.name}\n",
            "etc/resolv.conf": f"nameserver {gateway}\n",
            "etc/apt/sources.list": f"deb [trusted=yes] http://{gateway}:{servers.FILES_PORT}/{_REPOSITORY} ./\n",
            "etc/NetworkManager/system-connections/fabric.nmconnection": connection,
            # With PAM, each login would start a user's systemd.
            "etc/ssh/sshd_config.d/lab.conf": "HostKey /etc/ssh/ssh_host_ed25519_key\nUsePAM no\n",
            "etc/ssh/ssh_host_ed25519_key": key.read_text(),
            "root/.ssh/authorized_keys": ssh.public_key(),
        }
        vm_image.write_disk(self._disk, files, _MASKED, self._copies)

    def is_running(self):
        return process.pid(self._supervisor) is not None

    def start(self):
        tap = self.name
        plug = f"tuntap add {tap} mode tap\nlink set {tap} master {fabric.BRIDGE} up\n"
        call(*fabric.inside(), "ip", "-batch", "-", input=plug)
        command = [
            *fabric.inside(),
            *("qemu-system-x86_64", "-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio"),
            *("-machine", "q35", "-accel", "tcg", "-cpu", "Nehalem", *self._size),
            *("-kernel", vm_image.kernel(), "-initrd", vm_image.initrd(), "-append", self._kernel_arguments),
            *("-drive", f"file={self._disk},format=raw,if=virtio,cache=unsafe", "-device", "virtio-rng-pci"),
            *("-netdev", f"tap,id=fabric,ifname={tap},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=fabric,romfile=,mac=02:00:c0:00:02:{self.number:02x}"),
        ]
        process.start(command, self._supervisor, self._console)
        self._await_boot(other_than=None)

    def stop(self, grace=0):
        super().stop()
        call(*fabric.inside(), "ip", "link", "delete", self.name, check=False)

    def reboot(self):
        """Have the guest shut down and boot again by itself."""
        before = self.boot_id()
        self.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1 systemctl reboot")
        ssh.close_masters(self.address())
        self._await_boot(other_than=before)

    def boot_id(self):
        return self.sh("cat /proc/sys/kernel/random/boot_id").strip()

    def inside(self):
        return [*fabric.inside(), "ssh", "-F", ssh.CONFIG, "-o", "ConnectTimeout=60", self.address()]

    def sh(self, script, **options):
        return call(*self.inside(), f"set -e; {script}", **options).stdout

    def _await_boot(self, other_than):
        def booted():
            if not self.is_running():
                raise LabError("QEMU ended.")
            query = "cat /proc/sys/kernel/random/boot_id; systemctl is-system-running --wait"
            boot_id, _, state = self.sh(query, check=False).strip().partition("\n")
            return boot_id != other_than and state in ("running", "degraded")

        try:
            wait_for(f"{self.name} to boot", booted, BOOT_TIMEOUT, interval=2)
        except LabError as error:
            raise LabError(f"{error} The console ends with:\n{self._console.read_text('latin-1')[-3000:]}") from None
