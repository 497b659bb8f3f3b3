"""The controller's SSH key, client settings and shared connections."""

from labkit import fabric, paths
from labkit.shell import call

KEY = paths.SSH / "key"
CONFIG = paths.SSH / "config"
SOCKETS = paths.SSH / "sockets"

# The bridge exists only in the fabric. Anywhere else, ssh fails with this before it sends a packet.
ONLY_FROM_FABRIC = f"BindInterface={fabric.BRIDGE}"

SETTINGS = f"""\
{ONLY_FROM_FABRIC}
User root
IdentityFile {KEY}
IdentitiesOnly yes
IdentityAgent none
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
KexAlgorithms curve25519-sha256
ConnectTimeout 5
ServerAliveInterval 5
ServerAliveCountMax 6
"""


def create():
    SOCKETS.mkdir(parents=True)
    generate_key(KEY)
    CONFIG.write_text(SETTINGS)


def generate_key(path):
    call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)


def public_key():
    return KEY.with_suffix(".pub").read_text()


def close_masters(address="*"):
    for socket in SOCKETS.glob(f"{address}-*"):
        call("ssh", "-F", "none", "-S", socket, "-O", "exit", "lab", check=False, timeout=30)
        socket.unlink(missing_ok=True)
