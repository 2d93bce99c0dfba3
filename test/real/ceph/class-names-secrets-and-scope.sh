# With no defaults, a class of ceph-csi's form names cluster, pool and secrets. The volume lies in the cluster's scope, and knows its node.
source "${0%/*}/lib.sh"
[[ $KIND != rbd ]] || rbd namespace create rbd/tenant 2>/dev/null || true
secret() { echo ".parameters[\"csi.storage.k8s.io/$1-secret-name\"]=$2" ".parameters[\"csi.storage.k8s.io/$1-secret-namespace\"]=stowage"; }
pool=.parameters.pool=rbd
[[ $KIND == rbd ]] || pool=.parameters.fsName=shared
# shellcheck disable=SC2046,SC2016
class .parameters.clusterID=bare "$pool" .parameters.volumeNamePrefix=own- '.mountOptions=["noatime", "noexec"]' \
  $(secret provisioner controller) $(secret controller-publish controller) $(secret node-stage "\${pvc.annotations['user']}") | apply
{ claim data 32Mi .metadata.annotations.user=node; pod first data "$(on node-1)"; } | apply
ready first
name=$(name_in_ceph data)
now 'own-*' echo "$name"
now no exists "$name"
now node-1=10.98.0.11 client_addresses "$name" tenant
now '*noexec*noatime*' mount_of first
store first kept

k delete pod first
pod second data "$(on node-3)" 'volumes[0].persistentVolumeClaim.readOnly=true' | apply
ready second
now kept stored second
refused 'Read-only file system' store second changed
now node-3=10.98.0.13 client_addresses "$name" tenant
k delete pod/second pvc/data
eventually no exists "$name" tenant
