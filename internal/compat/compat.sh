#!/usr/bin/env bash
# Compares this checkout with every release, or takes a release's snapshots. The Makefile runs it, and sets APIDIFF.
set -euo pipefail
cd "$(dirname "$0")/../.."
# -trimpath keeps this machine's paths out of apidiff's export data.
export LC_ALL=C GOFLAGS="${GOFLAGS:-} -trimpath"

checkout=$PWD
releases=$checkout/internal/compat/testdata
go_packages=(host host/sqlite wasm)

# It is inside the checkout so that tsc finds the types of Node.
mkdir -p bin
work=$(mktemp -d "$checkout/bin/compat.XXXXXX")
trap 'rm -rf "$work"' EXIT
go build -o "$work/probe" ./internal/compat/probe

# apidiff does not look at struct tags.
json_tags() {
  go doc -all ./host | awk '
    /^type / { type = $2 }
    match($0, /`json:"[^",]+/) { print "json host." type "." $1, substr($0, RSTART + 7, RLENGTH - 7) }'
}

# describe SOURCE OUT writes the interfaces of a source tree.
describe() (
  cd "$1"
  mkdir -p "$2/go"
  for package in "${go_packages[@]}"; do "$APIDIFF" -w "$2/go/${package//\//-}.api" "./$package"; done
  "$checkout/node_modules/.bin/tsc" -p js --emitDeclarationOnly --removeComments --outDir "$2/types"
  node "$checkout/internal/compat/types.js" prune "$2/types"
  go build -o "$work/stealthscan" ./cmd/stealthscan
  {
    "$work/probe" surface "$work/stealthscan"
    json_tags
    node -e 'for (const path in require("./package.json").exports) console.log("npm export", path)'
  } | sort -u >"$2/surface.txt"
)

# without_addresses FILE prints a surface. An address that is a key of some JSON is data, and no name that a program could rely on.
without_addresses() {
  sed -E 's/G[A-Z2-7]{55}/ADDRESS/' "$1" | sort -u
}

# breaks OLD NEW prints what a program written against OLD would miss in NEW.
breaks() {
  # Only the packages that OLD had.
  for api in "$1"/go/*.api; do
    package=$(basename "$api" .api)
    "$APIDIFF" -incompatible "$api" "$2/go/$package.api" | sed "s/^- /Go: $package: /"
  done
  node internal/compat/types.js compare "$1/types" "$2/types" | sed 's/^/TypeScript: /'
  comm -23 <(without_addresses "$1/surface.txt") <(without_addresses "$2/surface.txt") | sed 's/^/gone: /'
}

check() {
  describe "$checkout" "$work/today"
  for release in "$releases"/*; do
    breaks "$release" "$work/today" >"$work/breaks"
    if [[ -s $work/breaks ]]; then
      echo "This breaks programs written against ${release##*/}:" >&2
      cat "$work/breaks" >&2
      exit 1
    fi
    echo "Compatible with ${release##*/}."
  done
}

snapshot() {
  [[ ! -e $releases/$1 ]] || { echo "$1 has its snapshots already." >&2; exit 1; }
  mkdir "$work/source"
  git archive "$1" | tar -x -C "$work/source"
  describe "$work/source" "$work/release"
  "$work/probe" samples "$work/stealthscan" "$work/release/samples"
  mkdir -p "$releases"
  mv "$work/release" "$releases/$1"
}

case ${1:-} in
  check) check ;;
  snapshot) snapshot "${2:?name a tag or commit: make snapshot RELEASE=v0.2.0}" ;;
  *) echo 'usage: compat.sh check | snapshot RELEASE' >&2; exit 2 ;;
esac
