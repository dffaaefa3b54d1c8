# Shared by the scripts whose tools are too large for scripts/test. Source it from the root of the checkout.

NODE_VERSION=24.16.0
# The oldest systems that the packages run on.
OLDEST_GLIBC=2.28
OLDEST_MACOS=11.0
TOOLS=$PWD/target/tools

fail() {
  echo "$0: $*" >&2
  exit 1
}

has_node_24() {
  version=$("$1" --version 2>/dev/null) || return 1
  version=${version#v}
  [ "${version%%.*}" -ge 24 ]
}

# Installs packages of conda-forge into target/tools/NAME, unless that is done: install_from_conda NAME PACKAGE...
install_from_conda() {
  prefix=$TOOLS/$1
  shift
  if [ -e "$prefix/.installed" ]; then return; fi
  command -v micromamba >/dev/null || fail "put micromamba on PATH, to install $* with."
  rm -rf "$prefix"
  micromamba create --yes --quiet --root-prefix "$TOOLS/mamba" --prefix "$prefix" \
    --override-channels --channel conda-forge "$@"
  touch "$prefix/.installed"
}

# Puts Node 24 or later first on PATH: the user's own, or else conda-forge's build.
use_node_24() {
  if has_node_24 node; then return; fi
  install_from_conda "node-$NODE_VERSION" "nodejs=$NODE_VERSION"
  PATH=$TOOLS/node-$NODE_VERSION/bin:$PATH
}

# Installs the locked packages of tests/NAME into target/tools/NAME.
install_packages() {
  # The copy is made last, so an interrupted install counts as missing.
  installed=$TOOLS/$1/node_modules/.installed-lock.json
  if cmp -s "tests/$1/package-lock.json" "$installed"; then return; fi
  mkdir -p "$TOOLS/$1"
  cp "tests/$1/package.json" "tests/$1/package-lock.json" "$TOOLS/$1"
  (cd "$TOOLS/$1" && npm ci --ignore-scripts --no-audit --no-fund)
  cp "tests/$1/package-lock.json" "$installed"
}

compile_bench_programs() {
  mkdir -p "$TOOLS/bench"
  for source in benches/programs/*.c; do
    program=$TOOLS/bench/$(basename "$source" .c)
    [ "$program" -nt "$source" ] || cc -O2 -Wall -o "$program" "$source"
  done
}

build_unless_given() {
  if [ -n "${MAINSTAY_BIN:-}" ]; then return; fi
  command -v cargo >/dev/null || fail "cargo is not on PATH. Install Rust, or set MAINSTAY_BIN to a built binary."
  cargo build --locked
  target=$(cargo metadata --locked --no-deps --format-version 1 |
    node -p 'JSON.parse(fs.readFileSync(0, "utf8")).target_directory')
  export MAINSTAY_BIN="$target/debug/mainstay"
}

# Runs a command in a network namespace that has only loopback, where the system allows one.
offline() {
  for flags in --net "--net --map-root-user"; do
    if PATH=$PATH:/usr/sbin:/sbin unshare $flags ip link set lo up 2>/dev/null; then
      exec unshare $flags sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
    fi
  done
  echo "$0: no network namespace (it takes unshare, ip and the right to make one); the network stays reachable." >&2
  exec "$@"
}

# Runs the given files, or else every tests/NAME/*.check.mjs.
run_suite() {
  suite=$1
  shift
  if [ $# -eq 0 ]; then set -- "tests/$suite"/*.check.mjs; fi
  for file; do
    [ -f "$file" ] || {
      echo "usage: scripts/test-$suite [tests/$suite/NAME.check.mjs...]" >&2
      exit 2
    }
  done
  use_node_24
  install_packages "$suite"
  build_unless_given
  offline node --test --test-concurrency=1 --test-reporter=spec "$@"
}
