#!/bin/sh
# Copies a folder of packs to a bucket, in an order that is safe while index writes and wallets read.
set -eu
[ $# = 2 ] || { echo 'usage: publish.sh DIR REMOTE:BUCKET/PATH' >&2; exit 2; }
dir=$1 remote=$2

# Hard links keep the packs that this manifest names, however long the upload takes.
stage=$(mktemp -d "$dir/.publish.XXXXXX")
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' INT TERM
cp "$dir/manifest.json" "$stage"
find "$dir/" -maxdepth 1 -name '*.pack' -exec sh -c 'ln "$@" "$0"' "$stage" {} +

# A damaged pack must not replace a sound one.
report=$(stealthscan verify --engine native --packs "$stage" 2>&1) || { echo "$report" >&2; exit 1; }

# Nor must a new folder, or one shard, replace a longer history. rclone exits 3 if nothing is there yet.
rclone copy -q "$remote" "$stage/published" --include /manifest.json || [ $? = 3 ]
ledgers() { grep -Eo '"(from|to)": *[0-9]+' "$@" | sed 's/.*: *//' | sort -n | sed -n '1p;$p'; }
if [ -f "$stage/published/manifest.json" ] && [ "$(ledgers "$stage/manifest.json" "$stage/published/manifest.json")" != "$(ledgers "$stage/manifest.json")" ]; then
  echo "$remote has ledgers that $dir lacks. Copy its files into a folder and index into that, or publish to another path." >&2
  exit 1
fi

packs() { rclone "$1" "$stage" "$remote" --include '/*.pack' --checksum --header-upload 'Cache-Control: public, max-age=31536000, immutable'; }
packs copy
rclone copyto "$stage/manifest.json" "$remote/manifest.json" --checksum --header-upload 'Cache-Control: no-cache'
# All is uploaded by now, so this only deletes the packs that index has replaced and removed.
packs sync
