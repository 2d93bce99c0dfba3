# A static image is mounted as it is, or formatted if it is blank. One with unknown data, such as a damaged file system, is left untouched.
source "${0%/*}/lib.sh"
disk=$LAB/$ID.img
mkdir "$LAB/$ID"
echo kept >"$LAB/$ID/file"
mkfs.ext4 -q -d "$LAB/$ID" "$disk" 16M
rbd import "$disk" "$ID-sound"
dd if=/dev/zero of="$disk" bs=4096 count=1 conv=notrunc
rbd import "$disk" "$ID-damaged"
rbd create --size 16M "$ID-blank"
# As a node leaves an image when it dies half way through formatting it.
rbd import "$disk" "$ID-torn"
rbd image-meta set "$ID-torn" .rbd.csi.stowage/formatting "$(ceph fsid)/rbd/$ID-torn"
for name in sound damaged blank torn; do { static "$name" "$ID-$name" '{pool: "rbd"}'; pod "$name" "$name" "$(on node-3)"; } | apply; done
ready sound blank torn
now kept stored sound
now '' files blank
refused "No such file" rbd image-meta get "$ID-torn" .rbd.csi.stowage/formatting
now node-3=10.98.0.13 client_addresses "$ID-sound"
eventually '*FailedMount: *will not be formatted*' events Pod damaged
rbd export "$ID-damaged" - | cmp - "$disk"
k delete pod sound
eventually '' client_addresses "$ID-sound"
