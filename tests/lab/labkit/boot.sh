#!/bin/sh
# Process 1 of a new host, already in its namespaces: build its view of the world, then become systemd.
# Usage: boot.sh HOST_DIRECTORY ROOTFS DROPPED_CAPABILITIES [CGROUP_MOUNT_POINT=CONTROLLERS]...
set -eu
host=$1 lower=$2 dropped=$3
shift 3

# /proc is still the machine's, so this records the id by which the machine knows this process.
read -r stat < /proc/self/stat
echo "$stat" > "$host/init.pid"

mount -t overlay -o "lowerdir=$lower,upperdir=$host/upper,workdir=$host/work" overlay "$host/root"
cd "$host/root"
# containerd's snapshotter cannot sit on an overlay.
mount --bind "$host/var" var
mount -t tmpfs -o mode=755,nosuid,nodev tmpfs run

mount -t tmpfs -o mode=755,nosuid,size=4m tmpfs dev
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/zero c 1 5
mknod -m 666 dev/full c 1 7
mknod -m 666 dev/random c 1 8
mknod -m 666 dev/urandom c 1 9
mknod -m 666 dev/tty c 5 0
# kubelet must be able to open the kernel's log. This one is a second null device.
mknod -m 644 dev/kmsg c 1 3
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
mount -t tmpfs -o nosuid,nodev tmpfs dev/shm
ln -s pts/ptmx dev/ptmx

mount -t proc -o nosuid,nodev,noexec proc proc
for path in sys acpi bus fs irq mtrr scsi; do
    [ ! -e "proc/$path" ] || mount --bind -o ro "proc/$path" "proc/$path"
done
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,rw proc/sys/net
for path in sysrq-trigger kcore kmsg; do
    [ ! -e "proc/$path" ] || mount --bind dev/null "proc/$path"
done

mkdir run/lab
stand_in() {
    echo "$2" > "run/lab/${1##*/}"
    mount --bind "run/lab/${1##*/}" "proc/$1"
}
stand_in sys/vm/overcommit_memory 1
stand_in sys/vm/panic_on_oom 0
stand_in sys/kernel/panic 10
stand_in sys/kernel/panic_on_oops 1
stand_in sys/kernel/keys/root_maxkeys 1000000
stand_in sys/kernel/keys/root_maxbytes 25000000
stand_in sys/kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"
stand_in swaps "$(head -n 1 /proc/swaps)"

# In a cgroup namespace, each of these mounts shows only the host's own cgroup and what is below it.
mount -t sysfs -o ro,nosuid,nodev,noexec sysfs sys
if [ "$1" = /sys/fs/cgroup= ]; then
    mount -t cgroup2 cgroup2 sys/fs/cgroup
else
    mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
    for hierarchy; do
        point=.${hierarchy%%=*} controllers=${hierarchy#*=}
        mkdir "$point"
        case $controllers in
            "") mount -t cgroup2 cgroup2 "$point" ;;
            name=*) mount -t cgroup -o "none,$controllers" cgroup "$point" ;;
            *) mount -t cgroup -o "$controllers" cgroup "$point" ;;
        esac
        case $controllers in
            *,*) for name in $(echo "$controllers" | tr , ' '); do
                ln -s "${point##*/}" "sys/fs/cgroup/$name"
            done ;;
        esac
    done
    mount -o remount,ro sys/fs/cgroup
fi

pivot_root . mnt
cd /
hash -r
umount --lazy /mnt
mount --make-rshared /
hostname --file /etc/hostname
exec setpriv --bounding-set="$dropped" --inh-caps=-all env -i container=lab /lib/systemd/systemd
