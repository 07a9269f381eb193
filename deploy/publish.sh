#!/bin/sh
# Copies a folder of packs, and any transfers, to a bucket, in an order that is safe while index writes and wallets read.
set -eu
[ $# = 2 ] || { echo 'usage: publish.sh DIR REMOTE:BUCKET/PATH' >&2; exit 2; }
dir=$1 remote=$2

stage=$(mktemp -d "$dir/.publish.XXXXXX")
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' INT TERM

# Each function takes the subfolder that it works on: none, or /transfers.

# Hard links keep the files that a manifest names, however long the upload takes.
snapshot() {
  mkdir -p "$stage$1"
  cp "$dir$1/manifest.json" "$stage$1"
  find "$dir$1/" -maxdepth 1 -name '*.pack' -exec sh -c 'ln "$@" "$0"' "$stage$1" {} +
}

ledgers() { grep -Eo '"(from|to)": *[0-9]+' "$@" | sed 's/.*: *//' | sort -n | sed -n '1p;$p'; }

# A new folder, or one shard, must not replace a longer history. rclone exits 3 if nothing is there yet.
refuse_less() {
  ours=$stage$1/manifest.json theirs=$stage/published$1/manifest.json
  rclone copy -q "$remote$1" "$stage/published$1" --include /manifest.json || [ $? = 3 ]
  if [ -f "$theirs" ] && [ "$(ledgers "$ours" "$theirs")" != "$(ledgers "$ours")" ]; then
    echo "$remote$1 has ledgers that $dir$1 lacks. Copy its files into a folder and index into that, or publish to another path." >&2
    exit 1
  fi
}

packs() { rclone "$2" "$stage$1" "$remote$1" --include '/*.pack' --checksum --header-upload 'Cache-Control: public, max-age=31536000, immutable'; }

upload() {
  refuse_less "$1"
  packs "$1" copy
  rclone copyto "$stage$1/manifest.json" "$remote$1/manifest.json" --checksum --header-upload 'Cache-Control: no-cache'
  # All is uploaded by now, so this only deletes the files that index has replaced and removed.
  packs "$1" sync
}

# The transfers are taken first and uploaded last, so that they never reach further than the packs.
if [ -d "$dir/transfers" ] && ls "$dir/transfers" | grep -Eq '^manifest\.json$|\.pack$'; then snapshot /transfers; fi
snapshot ''

# A damaged file must not replace a sound one.
report=$(stealthscan verify --engine native --packs "$stage" 2>&1) || { echo "$report" >&2; exit 1; }

upload ''
if [ -d "$stage/transfers" ]; then upload /transfers; fi
