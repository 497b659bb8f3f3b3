"""A package of the tests' own, with a service, in a repository on a lab host."""

NAME = "lab-daemon"
_PUBLISH = r"""
rm -rf /srv/build; mkdir -p /srv/repository /srv/build/DEBIAN /srv/build/usr/bin /srv/build/etc; cd /srv/build
printf 'Package: NAME\nVersion: VERSION\nArchitecture: all\nMaintainer: none\nDescription: none\n' > DEBIAN/control
echo /etc/NAME.conf > DEBIAN/conffiles; echo VERSION > etc/NAME.conf; cp /usr/bin/sleep usr/bin/NAME
cd /srv/repository; dpkg-deb --build /srv/build NAME.deb
sum=$(sha256sum < NAME.deb | cut -d' ' -f1)
{ cat /srv/build/DEBIAN/control; printf 'Filename: ./NAME.deb\nSize: %s\nSHA256: %s\n' $(stat -c%s NAME.deb) $sum; } \
  > Packages
echo 'deb [trusted=yes] file:/srv/repository ./' > /etc/apt/sources.list.d/own.list
"""


def publish(site, host, version):
    site.sh(host, _PUBLISH.replace("NAME", NAME).replace("VERSION", version))


def install_outdated(site, host):
    """Run version 1 with an edited configuration file, and offer version 2."""
    publish(site, host, "1")
    site.sh(host, f"dpkg --install /srv/repository/{NAME}.deb; echo edited > /etc/{NAME}.conf")
    site.sh(host, f"systemd-run --service-type=exec /usr/bin/{NAME} 3600")
    publish(site, host, "2")
