/**
 * The sandbox's `df`. A volume is a folder, so the real one would describe the host's disk. This one reads
 * "BYTES PATH" lines from $STOWAGE_VOLUMES, measures their use, and leaves every other path to the real one.
 */
export const DF_SCRIPT = `#!/bin/sh
unit=1024 human= title='1K-blocks'
while [ $# -gt 0 ]; do
  case $1 in
    --) shift; break ;;
    --human-readable | -*h*) human=iec title=Size ;;
    --si | -*H*) human=si title=Size ;;
    -B1 | --block-size=1) unit=1 title='1B-blocks' ;;
    -m | -BM) unit=1048576 title='1M-blocks' ;;
    -k | -P | -Pk | -kP) ;;
    -*) echo "df: a volume's df takes only -h, -H, -k, -m, -P and -B1, not $1" >&2; exit 1 ;;
    *) break ;;
  esac
  shift
done

amount() { if [ -n "$human" ]; then numfmt --to="$human" "$1"; else echo $((($1 + unit - 1) / unit)); fi; }
columns() { printf '%-14s %10s %10s %10s %4s %s\\n' "$@"; }
row() {
  free=$(($2 > $3 ? $2 - $3 : 0))
  columns "$1" "$(amount "$2")" "$(amount "$3")" "$(amount $free)" "$((($3 * 100 + $2 - 1) / ($2 ? $2 : 1)))%" "$4"
}
volume_row() { row stowage "$1" $(($(du -skx -- "$2" | cut -f1) * 1024)) "$2"; }
host_row() { command -p df -P -B1 -- "$1" | { read -r _; read -r name size used _ _ path && row "$name" "$size" "$used" "$path"; }; }

columns Filesystem "$title" Used "$([ -n "$human" ] && echo Avail || echo Available)" 'Use%' 'Mounted on'
if [ $# -eq 0 ]; then
  host_row /
  printf '%s\\n' "$STOWAGE_VOLUMES" | while read -r bytes path; do [ -z "$path" ] || volume_row "$bytes" "$path"; done
fi
status=0
for asked; do
  real=$(realpath -e -- "$asked" 2>/dev/null) || { echo "df: $asked: No such file or directory" >&2; status=1; continue; }
  found=$(printf '%s\\n' "$STOWAGE_VOLUMES" | while read -r bytes path; do
    case $real/ in "$path"/*) [ -z "$path" ] || echo "$bytes $path" ;; esac
  done | tail -n 1)
  if [ -n "$found" ]; then volume_row "\${found%% *}" "\${found#* }"; else host_row "$real"; fi
done
exit $status
`;
