# xfs grows under a running pod, whose kubelet reports the new size, and a clone mounts beside its source.
source "${0%/*}/lib.sh"
class .allowVolumeExpansion=true '.parameters["csi.storage.k8s.io/fstype"]=xfs' | apply
{ claim data 320Mi; pod app data "$(on node-1)"; } | apply
ready app
now '* xfs *' mount_of app
store_durably app kept
grow data 640Mi
eventually 640Mi get "pv/$(volume_of data)" '{.spec.capacity.storage}'
k annotate pod app looked=again
WAIT=$((WAIT + 90)) eventually '640Mi ' get pvc/data '{.status.capacity.storage} {.status.conditions[*].type}'
now '[56]??' mebibytes app
{ claim copy 640Mi dataSource='{kind: "PersistentVolumeClaim", name: "data"}'; pod reader copy "$(on node-1)"; } | apply
ready reader
now kept stored reader
reported() {
  kubectl get --raw /api/v1/nodes/node-1/proxy/stats/summary |
    jq --arg ns "$NS" '[.pods[].volume[]? | select(.pvcRef.namespace == $ns) | .capacityBytes / 1048576 | floor] | max'
}
WAIT=$((WAIT + 120)) eventually '[56]??' reported
