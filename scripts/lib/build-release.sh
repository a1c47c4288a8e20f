#!/bin/sh
# build-release.sh COMMIT DIR, run inside a clone: leaves that commit's package.json and dist/ in DIR, unless DIR exists.
set -eu
commit=$1
dir=$2

# Test files run side by side. The kernel frees the lock if its holder dies.
mkdir -p "$(dirname "$dir")"
exec 9>"$dir.lock"
flock 9
[ -d "$dir" ] && exit 0

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
  # With --depth, a whole clone would become a shallow one.
  depth=
  [ "$(git rev-parse --is-shallow-repository)" = true ] && depth=--depth=1
  git fetch --quiet $depth origin "$commit" 9>&- || {
    echo "The released commit $commit is not in this clone, and origin did not give it. Fetch the whole history." >&2
    exit 1
  }
fi

work=$dir.building
rm -rf "$work"
mkdir -p "$work/source" "$work/package"
git archive "$commit" | tar -x -C "$work/source"
# The release's own script picks its Bun and installs its locked packages. It builds nothing if `bun run` is its caller.
env -u npm_config_user_agent "$work/source/scripts/prepare" 9>&-
mv "$work/source/package.json" "$work/source/dist" "$work/package"
# DIR appears only when it is complete.
mv "$work/package" "$dir"
rm -rf "$work"
