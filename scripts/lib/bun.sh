# Sourced by the scripts, with ROOT set to the checkout. POSIX sh.
# Puts the pinned Bun first on PATH, names it in BUN, and installs the locked packages.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

is_pinned_bun() {
  [ "$("$1" --version 2>/dev/null)" = "$bun_version" ]
}

# The npm package that holds Bun for this machine. The "bun" package needs an install script, which npm may skip.
bun_package() {
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) fail "install Bun $bun_version and run this again: it cannot be fetched for $(uname -s)." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) cpu=x64 ;;
    aarch64 | arm64) cpu=aarch64 ;;
    *) fail "Bun does not run on $(uname -m)." ;;
  esac
  if [ $os = linux ] && ldd --version 2>&1 | grep -q musl; then cpu=$cpu-musl; fi
  echo "@oven/bun-$os-$cpu"
}

fetch_bun() {
  command -v npm >/dev/null || fail "install Bun $bun_version, or Node.js with npm so that it can be fetched."
  package=$(bun_package) || exit 1
  echo "Fetching Bun $bun_version into .tools/" >&2
  mkdir -p "$ROOT/.tools/bin"
  download=$(mktemp -d "$ROOT/.tools/download.XXXXXX")
  # Under `npm pack`, that command's own flags reach this one through the environment.
  npm pack --loglevel=error --dry-run=false --pack-destination "$download" "$package@$bun_version" >/dev/null &&
    tar -xzf "$download"/*.tgz -C "$download" &&
    chmod +x "$download/package/bin/bun" && mv -f "$download/package/bin/bun" "$BUN" && ln -sf bun "${BUN}x"
  rm -rf "$download"
  is_pinned_bun "$BUN" || fail "npm did not give a working $package@$bun_version. Install Bun $bun_version yourself."
}

bun_version=$(sed -n 's/.*"packageManager": *"bun@\([^"]*\)".*/\1/p' "$ROOT/package.json")
BUN=$(command -v bun || true)
if ! is_pinned_bun "$BUN"; then
  BUN=$ROOT/.tools/bin/bun
  is_pinned_bun "$BUN" || fetch_bun || exit 1
  PATH=$ROOT/.tools/bin:$PATH
  export PATH
fi

# No package needs its install script, and this package's own would build it.
install_log=$(cd "$ROOT" && "$BUN" install --frozen-lockfile --ignore-scripts 2>&1) ||
  fail "the packages could not be installed:
$install_log"
