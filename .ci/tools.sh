# shellcheck shell=bash
# Installs the programs that the checks need. Source it.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/bezalel-ci"

# conda_env NAME PACKAGE...: installs the packages from conda-forge, once, and puts their programs first on PATH.
conda_env() {
  local prefix="$tools/$1"
  shift
  # The list is written last, so an interrupted install or a changed list installs again.
  if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return
    echo "$*" >"$prefix/.packages"
  fi
  export PATH="$prefix/bin:$PATH"
}

# apt_programs NAME...: installs each program that is not on PATH from the system package of the same name.
apt_programs() {
  local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for name; do command -v "$name" >/dev/null || missing+=("$name"); done
  [ "${#missing[@]}" -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update && "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}
