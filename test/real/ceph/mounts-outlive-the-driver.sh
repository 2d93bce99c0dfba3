# Killing a node's driver leaves its mounts working, and the next driver unmounts them. No process has a key among its arguments.
source "${0%/*}/lib.sh"
class | apply
{ claim data 32Mi; pod app data "$(on node-2)"; } | apply
ready app
ctl node run node-2 bash -c "source lib.sh; signal node-2-$KIND KILL"
store_durably app kept
key=$(ceph auth get-key client.stowage-node)
ps -eww -o args >"$LAB/$ID.processes"
now '' grep -rlFf <(echo "$key") "$LAB/$ID.processes" "$LAB/log"
name=$(name_in_ceph data)
k delete pod app
pod again data "$(on node-1)" | apply
ready again
now kept stored again
k delete pod/again pvc/data
eventually no exists "$name"
