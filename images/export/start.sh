#!/bin/bash
# Makes this container the node NAME, and runs a command there. Usage: start.sh NAME COMMAND...
set -eu
node=$1
shift
here=$(dirname "$0")
sockets=/run/mpibed/sockets
declare -A carrier

chmod 1777 "$sockets"
for file in "$here"/etc/*; do cat "$file" >"/etc/${file##*/}"; done
if [ -n "${IS_FIRST_NODE-}" ]; then
    cp -R "$here"/../. "$HOME"
    chown -R "$USER" "$HOME"
fi

# Docker's interface only carries the NICs' packets. Its address becomes a route, which no MPI can choose.
read -r _ _ _ own _ < <(ip -oneline -4 address show dev eth0)
own=${own%/*}
ip link set dev eth0 down
ip address flush dev eth0
ip link set dev eth0 name _carrier
ip link set dev _carrier addrgenmode none 2>/dev/null || true
ip link set dev _carrier up
ip route add local "$own" dev lo
echo "$own $(</sys/class/net/_carrier/address)" >"$sockets/$node.carrier"

wait_for() {
    until read -r address mac 2>/dev/null <"$sockets/$1.carrier"; do sleep 0.1; done
    carrier[$1]=$address
    ip route add "$address" dev _carrier src "$own"
    ip neigh add "$address" lladdr "$mac" dev _carrier
}
answer_to() { ln -sfn "$node.socket" "$sockets/$1"; }
. "$here/$node/network.sh"

as_user() { setpriv --reuid "$USER" --regid "$USER" --clear-groups "$@"; }
as_user /run/mpibed/bin/.python -IS "$here/sshd.py" "$sockets/$node.socket" &
for other in "$node" "${!carrier[@]}"; do
    until [ -S "$sockets/$other.socket" ]; do sleep 0.1; done
done
as_user "$@"
