"""dnf and SELinux, as Debian builds them. The policy is Debian's too, and is not enforced."""

import pytest
from support.site import Site

KERNEL_ARGUMENTS = "security=selinux enforcing=0 audit=0"
PLACES = "/etc /opt /usr/local /var/lib/baremetal-kube"

SPEC = """\
Name: lab-hello
Version: 1
Release: 1
Summary: A package for dnf to install
License: none
BuildArch: noarch
%description
%install
mkdir -p %{buildroot}/srv; echo hello > %{buildroot}/srv/hello
%files
/srv/hello
"""
MAKE_REPOSITORY = r"""
cat > hello.spec; rpmbuild -bb --define '_rpmdir /srv/rpms' hello.spec; createrepo_c /srv/rpms
mkdir -p /etc/yum.repos.d
printf '[lab]\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' > /etc/yum.repos.d/lab.repo
"""


@pytest.fixture(scope="module")
def site(lab):
    return Site(lab, control_planes=0, workers=0)


def test_what_the_roles_write_has_the_labels_of_the_policy(site, guest):
    guest.sh("restorecon -R /etc /opt /usr/local; restorecon / /usr /var /var/lib")
    run = site.play(site.roles("host", "binaries", "containerd"))
    assert "container_plugin_t" in guest.sh("ls -dZ /opt/cni/bin")
    mislabelled = {line.split()[2] for line in guest.sh(f"restorecon -Rnv {PLACES}").splitlines()}
    assert not [name for name in mislabelled if any(f"{path}/".startswith(f"{name}/") for _, path in run.paths)]


def test_dnf_installs_a_package_once_and_names_one_that_it_lacks(site, guest):
    guest.sh(MAKE_REPOSITORY, input=SPEC)
    playbook, variables = site.roles("host"), {"kube_os_family": "el", "kube_host_packages": "lab-hello"}
    assert site.play(playbook, **variables).actions == {("w1", "install packages: lab-hello")}
    assert guest.sh("cat /srv/hello") == "hello\n"
    assert site.play(playbook, **variables).changed == set()
    assert (
        "Unable to find a match: lab-absent"
        in site.fail(playbook, **variables | {"kube_host_packages": "lab-absent"}).errors
    )
