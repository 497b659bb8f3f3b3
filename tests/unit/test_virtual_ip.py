"""keepalived's files."""

import re

from ansible_collections.baremetal.kube.plugins.module_utils.resources import vip
from support import probes


def test_every_check_runs_from_the_directory_that_selinux_leaves_unconfined():
    files = vip.render(probes.first(api_vip="10.0.0.100").node.spec)
    programs = {name for file in files for name in re.findall(r'(?m)^ *script "([^ "]+)', file.content)}
    assert programs == {file.path for file in files if file.mode & 0o111}
    assert [name.startswith("/usr/libexec/keepalived/") for name in programs] == [True]
