# A snapshot, a restore and a clone hold the source's data but not its client's address, and outlive it.
source "${0%/*}/lib.sh"
{ class; snapshot_class; } | apply
defer k delete volumesnapshotclass "$ID"
{ claim source 32Mi; pod writer source "$(on node-1)"; } | apply
ready writer
store_durably writer before
snapshot monday source | apply
eventually 'true 32Mi' get volumesnapshot/monday '{.status.readyToUse} {.status.restoreSize}'
store_durably writer after
claim clone 32Mi dataSource='{kind: "PersistentVolumeClaim", name: "source"}' | apply
bound clone
source=$(name_in_ceph source)
now node-1=10.98.0.11 client_addresses "$source"
now '' client_addresses "$(name_in_ceph clone)"

k delete pod/writer pvc/source
eventually no exists "$source"
claim restored 100Mi dataSource='{apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: "monday"}' | apply
bound restored
now '' client_addresses "$(name_in_ceph restored)"
k delete volumesnapshot monday
{ pod old restored; pod new clone; } | apply
ready old new
now before stored old
now after stored new
now '@([89]?|100)' mebibytes old
