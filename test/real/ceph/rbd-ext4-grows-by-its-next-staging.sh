# ext4 grows under a running pod where the kernel allows that, and otherwise when it is next staged.
source "${0%/*}/lib.sh"
class .allowVolumeExpansion=true | apply
{ claim data 32Mi; pod before data "$(on node-1)"; } | apply
ready before
store before kept
grow data 100Mi
eventually 100Mi get "pv/$(volume_of data)" '{.spec.capacity.storage}'
k annotate pod before looked=again
WAIT=$((WAIT + 90)) eventually '*@(succeeded|next staged)*' grep "NodeExpandVolume.*$(handle_of data)" "$LAB/log/node-1-rbd.log"
k delete pod before
pod after data "$(on node-3)" | apply
ready after
now '[89]?' mebibytes after
now kept stored after
eventually 100Mi get pvc/data '{.status.capacity.storage}'
