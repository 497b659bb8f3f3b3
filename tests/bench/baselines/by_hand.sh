#!/bin/bash
# The least that makes the same cluster: no check of its input, of the hosts or of the running services.
# Usage: SSH=COMMAND URLS=DOWNLOADS by_hand.sh FILES CONTROL_PLANE WORKER...
# FILES has a tree of files for each host. The lab's hosts have Python, and no curl.
set -euo pipefail
files=$1 first=$2 workers=("${@:3}") hosts=("${@:2}")
config=/etc/kubernetes/baremetal-kubeadm.yaml

in_parallel() {
    local step=$1 host jobs=() job
    shift
    for host; do
        "$step" "$host" &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do wait "$job"; done
}

install_programs() {
    mkdir -p /var/tmp/downloads /opt/cni/bin && cd /var/tmp/downloads
    printf '%s\n' "$@" | xargs -P 12 -n 1 python3 -c \
        'import sys, urllib.request; urllib.request.urlretrieve(sys.argv[1], sys.argv[1].split("/")[-1])'
    in_parallel install_one kubelet kubeadm kubectl runc.amd64 containerd-*.gz cni-*.tgz
    sysctl --quiet --ignore --load=/etc/sysctl.d/99-zz-baremetal-kube.conf || true
    systemctl enable --now containerd kubelet
}

install_one() {
    grep -q "$(sha256sum < "$1" | cut -c 1-64)" ./*.sha256*
    case $1 in
        containerd-*) tar -xzf "$1" -C /usr/local ;;
        cni-*) tar -xzf "$1" -C /opt/cni/bin ;;
        *) chmod +x "$1" && mv "$1" "/usr/local/bin/${1%.amd64}" ;;
    esac
}

prepare() {
    tar -c -C "$files/$1" --exclude=./etc/cni --exclude=routes . | $SSH "$1" tar -x -C / --no-overwrite-dir
    $SSH "$1" "bash -e -s -- $URLS" <<< "$(declare -f in_parallel install_one install_programs); install_programs \"\$@\""
}

join() {
    $SSH "$1" "sed -i 's/sha256:[0-9a-f]*/$ca_hash/' $config && kubeadm join --config=$config"
}

network() {
    local ipv4 ipv6 cidr4 cidr6 routes=''
    while read -r ipv4 ipv6 cidr4 cidr6; do
        if [ "$ipv4" = "$1" ]; then
            sed -E "s,\"subnet\": \"[0-9.]+/24,\"subnet\": \"$cidr4,; s,\"subnet\": \"[0-9a-f:]+/64,\"subnet\": \"$cidr6," \
                "$files/$1/etc/cni/net.d/10-baremetal.conflist" > "$files/$1.conflist"
        else
            routes+="route replace $cidr4 via $ipv4"$'\n'"route replace $cidr6 via $ipv6"$'\n'
        fi
    done <<< "$table"
    $SSH "$1" "echo '$routes' > /etc/baremetal-kube/routes && systemctl enable --now baremetal-kube-network &&
        install -D -m 644 /dev/stdin /etc/cni/net.d/10-baremetal.conflist" < "$files/$1.conflist"
}

kubectl_there() {
    $SSH "$first" "kubectl --kubeconfig=/etc/kubernetes/admin.conf ${*@Q}"
}

# The workers are prepared while the control plane starts.
prepare_and_init() {
    prepare "$1"
    if [ "$1" = "$first" ]; then $SSH "$1" kubeadm init --config=$config > "$files/init.log"; fi
}

in_parallel prepare_and_init "${hosts[@]}"
ca_hash=$(grep -m 1 -o 'sha256:[0-9a-f]*' "$files/init.log")
in_parallel join "${workers[@]}"
kubectl_there wait nodes --all --for='jsonpath={.spec.podCIDR}' --timeout=180s
table=$(kubectl_there get nodes --output=\
'jsonpath={range .items[*]}{.status.addresses[?(@.type=="InternalIP")].address} {.spec.podCIDRs[*]}{"\n"}{end}')
in_parallel network "${hosts[@]}"
kubectl_there wait nodes --all --for=condition=Ready --timeout=180s
$SSH "$first" cat /etc/kubernetes/admin.conf > "$KUBECONFIG"
