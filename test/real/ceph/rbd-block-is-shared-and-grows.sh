# Pods on two nodes see each other's writes to a Block volume, and its new size.
source "${0%/*}/lib.sh"
class .allowVolumeExpansion=true | apply
device=('containers[0].volumeMounts=null' 'containers[0].volumeDevices=[{name: "data", devicePath: "/dev/data"}]')
claim data 16Mi volumeMode=Block accessModes='["ReadWriteMany"]' | apply
{ pod first data "$(on node-1)" "${device[@]}"; pod second data "$(on node-3)" "${device[@]}"; } | apply
ready first second
for word in early later; do
  k exec first -- sh -c "echo $word | dd of=/dev/data conv=fsync status=none"
  now "$word" k exec second -- sh -c 'dd if=/dev/data bs=4096 count=1 iflag=direct status=none | head -c 5'
done
grow data 32Mi
eventually 32Mi get "pv/$(volume_of data)" '{.spec.capacity.storage}'
k annotate pod first second looked=again
for pod in first second; do WAIT=$((WAIT + 90)) eventually $((32 << 20)) k exec "$pod" -- blockdev --getsize64 /dev/data; done
name=$(name_in_ceph data)
k delete pod/first pod/second pvc/data
eventually no exists "$name"

claim files 16Mi accessModes='["ReadWriteMany"]' | apply
eventually '*ProvisioningFailed: *several nodes*' events PersistentVolumeClaim files
