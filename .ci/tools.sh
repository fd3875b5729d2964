# shellcheck shell=bash
# Installs the programs that the checks need. Source it.

# install_once INSTALLER NAME PACKAGE...: fills a cached folder, and puts its programs first on PATH.
install_once() {
  local installer="$1" prefix="${XDG_CACHE_HOME:-$HOME/.cache}/bezalel-ci/$2"
  shift 2
  # The list is written last, so an interrupted install or a changed list installs again.
  if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
    rm -rf "$prefix"
    "$installer" --prefix "$prefix" "$@" >&2 || return
    echo "$*" >"$prefix/.packages"
  fi
  export PATH="$prefix/bin:$PATH"
}

from_conda() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@"; }
from_npm() { npm install --global --ignore-scripts "$@"; }

# conda_env NAME PACKAGE...: programs from conda-forge.
conda_env() { install_once from_conda "$@"; }

# npm_programs NAME PACKAGE...: programs from npm that the project itself does not depend on.
npm_programs() { install_once from_npm "$@"; }

# apt_programs NAME...: installs each program that is not on PATH from the system package of the same name.
apt_programs() {
  local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for name; do command -v "$name" >/dev/null || missing+=("$name"); done
  [ "${#missing[@]}" -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update && "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}
