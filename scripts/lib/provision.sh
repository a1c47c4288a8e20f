# Sourced after bun.sh. Gets the real programs that the tests run, and puts them on PATH. Fetches only what is missing.

PATH=$PATH:/usr/sbin:/sbin:$ROOT/.tools/compose/bin:$ROOT/.tools/starship/bin:$ROOT/.tools/geckodriver/bin:$ROOT/.tools/gh/bin
export PATH

# Each row: a program on PATH or a file, and the Debian package that has it.
NEEDED='
bwrap bubblewrap
chromium chromium
chromium-headless-shell chromium-headless-shell
curl curl
direnv direnv
firefox-esr firefox-esr
fish fish
flock util-linux
git git
git-crypt git-crypt
git-lfs git-lfs
htop htop
jq jq
less less
lsof lsof
nginx nginx
npm npm
node nodejs
openssl openssl
ps procps
psql postgresql
python3 python3
redis-server redis-server
redis-cli redis-tools
sqlite3 sqlite3
tput ncurses-bin
unshare util-linux
vim vim
WebKitWebDriver webkit2gtk-driver
Xvfb xvfb
zsh zsh
ip iproute2
/lib/ld-musl-*.so.1 musl
/usr/lib/postgresql/*/bin/initdb postgresql
/usr/share/zsh-autosuggestions/*.zsh zsh-autosuggestions
/usr/share/zsh-syntax-highlighting/*.zsh zsh-syntax-highlighting
/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf fonts-dejavu-core
/usr/share/fonts/truetype/dejavu/DejaVuSansMono-Oblique.ttf fonts-dejavu-extra
/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc fonts-noto-cjk
/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf fonts-noto-color-emoji
'
# Only root runs the tests that use these.
NEEDED_BY_ROOT='
busybox busybox-static
podman podman
runc runc
/lib/systemd/systemd systemd
'

missing_packages() {
  echo "$1" | while read -r wanted package; do
    case $wanted in
      '') ;;
      /*) ls $wanted >/dev/null 2>&1 || echo "$package" ;;
      *) command -v "$wanted" >/dev/null || echo "$package" ;;
    esac
  done | sort -u | xargs
}

install_packages() {
  command -v apt-get >/dev/null || return 1
  as_root=
  if [ "$(id -u)" != 0 ]; then
    # Without a terminal nobody can type a password.
    if [ -t 0 ]; then as_root=sudo; else as_root='sudo -n'; fi
    command -v sudo >/dev/null || return 1
  fi
  echo "Installing what the tests need: $*" >&2
  $as_root apt-get update -qq >&2 || true
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

if [ "$(id -u)" = 0 ]; then NEEDED=$NEEDED$NEEDED_BY_ROOT; fi
packages=$(missing_packages "$NEEDED")
if [ -n "$packages" ] && ! install_packages $packages; then
  echo "These are missing, so the tests that use them will fail. On Debian:
  sudo apt-get install $packages" >&2
fi

if [ "$(id -u)" = 0 ] && ! docker compose version >/dev/null 2>&1 && ! command -v docker-compose >/dev/null; then
  echo "Fetching Docker Compose into .tools/" >&2
  micromamba create -q -y -p "$ROOT/.tools/compose" -c conda-forge docker-compose >&2 ||
    echo "Docker Compose is missing, so its tests will fail. Install it, or micromamba so that it can be fetched." >&2
fi

for program in starship geckodriver gh; do
  command -v $program >/dev/null && continue
  echo "Fetching $program into .tools/" >&2
  micromamba create -q -y -p "$ROOT/.tools/$program" -c conda-forge $program >&2 ||
    echo "$program is missing, so its tests will fail. Install it, or micromamba so that it can be fetched." >&2
done

# The git tests run a second time on this one. Only git itself goes into new-git, which is put on PATH for that.
if [ ! -x "$ROOT/.tools/new-git/git" ]; then
  echo "Fetching the current git into .tools/" >&2
  micromamba create -q -y -p "$ROOT/.tools/git" -c conda-forge git >&2 &&
    mkdir -p "$ROOT/.tools/new-git" && ln -sf ../git/bin/git "$ROOT/.tools/new-git/git" ||
    echo "The current git is missing, so its tests will fail. Install micromamba so that it can be fetched." >&2
fi

# The real agent CLIs stay off PATH: their tests run them in a network namespace, against a mock model.
fetch_agents() {
  folder=$ROOT/.tools/$1
  shift
  [ "$(cat "$folder/pinned" 2>/dev/null)" != "$*" ] || return 0
  echo "Fetching $* into .tools/" >&2
  mkdir -p "$folder"
  echo '{"trustedDependencies": ["@anthropic-ai/claude-code", "opencode-ai", "@opencode/cli"]}' >"$folder/package.json"
  if "$BUN" add --cwd "$folder" --exact "$@" >&2; then
    echo "$*" >"$folder/pinned"
  else
    echo "These agent CLIs could not be fetched, so their tests will fail." >&2
  fi
}

if unshare --net true 2>/dev/null; then
  fetch_agents agents @openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358
  fetch_agents gemini @google/gemini-cli@0.72.0
  fetch_agents opencode1 opencode-ai@1.19.5
  fetch_agents opencode2 @opencode/cli@2.2.5
fi
