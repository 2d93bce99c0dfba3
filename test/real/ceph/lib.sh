# shellcheck shell=bash
# The scenarios' vocabulary, and more for Ceph. A file named rbd-* or cephfs-* is for that driver, and others for both.
source "$SCENARIO_LIB"
KIND=${PROVISIONER%%.*}

handle_of() { get "pv/$(volume_of "$1")" '{.spec.csi.volumeHandle}'; }
name_in_ceph() { handle_of "$1" | cut -d: -f3; }

# exists NAME [SCOPE] prints whether Ceph has the image or subvolume.
exists() {
  if [[ $KIND == rbd ]]; then rbd info "rbd/${2:+$2/}$1"; else ceph fs subvolume getpath shared "$1" "${2:-csi}"; fi >/dev/null 2>&1 &&
    echo yes || echo no
}

# client_addresses NAME [SCOPE] prints NODE=ADDRESS for each node that has recorded itself on the volume.
client_addresses() {
  if [[ $KIND == rbd ]]; then rbd image-meta list "rbd/${2:+$2/}$1" --format json; else ceph fs subvolume metadata ls shared "$1" "${2:-csi}"; fi |
    jq -r '[to_entries[] | select(.key | test("/clientaddress/"; "i")) | "\(.key | split("/")[-1])=\(.value)"] | unique | join(" ")'
}

# A snapshot holds what has reached Ceph, not what a node has yet to write.
store_durably() { k exec "$1" -- sh -c "echo $2 | dd of=/data/file conv=fsync status=none"; }
mebibytes() { k exec "$1" -- df -m /data | awk 'END { print $(NF - 4) }'; }
mount_of() { k exec "$1" -- grep ' /data ' /proc/mounts; }
grow() { k patch pvc "$1" -p "{\"spec\":{\"resources\":{\"requests\":{\"storage\":\"$2\"}}}}"; }

# static NAME HANDLE ATTRIBUTES: a hand-made volume, and a claim of the same name for it.
static() {
  volume "$1" 16Mi hostPath=null csi.driver="$PROVISIONER" csi.volumeHandle="$2" csi.volumeAttributes="$3 + {staticVolume: \"true\"}"
  claim "$1" 16Mi volumeName="$ID-$1"
}
