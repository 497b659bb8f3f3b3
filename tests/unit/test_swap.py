"""Swap, now and at the next boot."""

import subprocess

from ansible_collections.baremetal.kube.plugins.module_utils.host import swap
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from support.tables import rows

FSTAB = {
    "a swap file": ("/swapfile none swap sw 0 0\n", True),
    "tabs and no line end": ("  UUID=1\tnone\tswap\tdefaults", True),
    "no options": ("/dev/sda2 none swap\r\n", True),
    "one that boot skips": ("/swapfile none swap sw,noauto 0 0\n", False),
    "a comment": ("#/swapfile none swap sw 0 0\n", False),
    "a disk named swap": ("LABEL=swap /swap ext4 defaults 0 2\n", False),
    "an empty line": ("\n", False),
}


@rows(("line", "is_swap"), FSTAB)
def test_only_swap_is_commented_out_of_fstab_and_only_once(line, is_swap):
    root = "/dev/sda1 / ext4 defaults 0 1\n"
    found = swap.without_swap(root + line)
    assert found == root + ("# baremetal.kube: " if is_swap else "") + line
    assert swap.without_swap(found) == found


SWAP_UNITS = {
    "a unit outside fstab": ("late.swap enabled enabled\nswap.target static -", ["late.swap"]),
    "a generated one": ("dev-zram0.swap generated -", ["dev-zram0.swap"]),
    "one behind a masked target": ("dev-zram0.swap generated -\nswap.target masked enabled", []),
    "a service": ("zramswap.service enabled enabled\nold.swap disabled enabled", ["zramswap.service"]),
}


def printing(text):
    return lambda argv, *_, **__: subprocess.CompletedProcess(argv, 0, text, "")


@rows(("listing", "expected"), SWAP_UNITS)
def test_swap_that_would_return_at_boot_is_named(monkeypatch, tmp_path, listing, expected):
    monkeypatch.setattr(swap, "_FSTAB", str(tmp_path / "fstab"))
    monkeypatch.setattr(swap, "attempt", printing(listing))
    assert swap.at_boot() == expected


def test_the_diff_of_fstab_leaves_out_the_password_of_another_mount(monkeypatch, tmp_path):
    fstab, changes = tmp_path / "fstab", Changes(check_mode=True)
    fstab.write_text("//nas/share /mnt cifs user=me,pass=example 0 0\n/swapfile none swap sw 0 0\n")
    monkeypatch.setattr(swap, "_FSTAB", str(fstab))
    monkeypatch.setattr(swap, "attempt", printing(""))
    swap.disable(changes)
    report = changes.report(with_diff=True)
    assert report["diff"][0]["after"] == "(at line 2)\n# baremetal.kube: /swapfile none swap sw 0 0\n"
    assert "example" not in str(report)
