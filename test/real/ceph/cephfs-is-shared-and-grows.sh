# Pods on two nodes share a CephFS volume, which grows under them, and which a static volume can name by its path.
source "${0%/*}/lib.sh"
class .allowVolumeExpansion=true | apply
{ claim data 32Mi accessModes='["ReadWriteMany"]'; pod first data "$(on node-1)"; pod second data "$(on node-3)"; } | apply
ready first second
name=$(name_in_ceph data)
now 'node-1=10.98.0.11 node-3=10.98.0.13' client_addresses "$name"
store first shared
now shared stored second
now 32 mebibytes first
grow data 64Mi
eventually 64Mi get pvc/data '{.status.capacity.storage}'
eventually 64 mebibytes second

k delete pod first second
eventually '' client_addresses "$name"
path=$(ceph fs subvolume getpath shared "$name" csi)
{ static again "$ID" "{fsName: \"shared\", rootPath: \"$path\"}"; pod reader again "$(on node-1)"; } | apply
ready reader
now shared stored reader
now node-1=10.98.0.11 client_addresses "$name"
k delete pod reader
eventually '' client_addresses "$name"
