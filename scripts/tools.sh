# shellcheck shell=bash
# Sourced by the other scripts. Puts the programs that they need on PATH, and installs
# those that are missing or too old from conda-forge into .tools.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# has PROGRAM MINIMUM: whether PROGRAM is on PATH, at version MINIMUM or later.
has() {
  command -v "$1" >/dev/null || return 1
  [ "$2" = any ] && return 0
  local version
  version=$(cd "$root" && "$1" --version 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)+' | head -n 1)
  [ "$(printf '%s\n' "$2" "$version" | sort -V | head -n 1)" = "$2" ]
}

# need PROGRAM MINIMUM PACKAGE
need() {
  has "$1" "$2" || use_own "$@" "${3%%[=<>]*}"
}

# use_own PROGRAM MINIMUM PACKAGE FOLDER: puts the copy in .tools/FOLDER first on PATH.
use_own() {
  local prefix="$root/.tools/$4" installer
  # Only the one program goes on PATH, and none of what its package depends on.
  mkdir -p "$prefix.bin"
  export PATH="$prefix.bin:$PATH"
  [ -x "$prefix.bin/$1" ] && has "$1" "$2" && return 0

  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "This needs $1 (version: $2). Install it, or install micromamba and run this again:" >&2
    echo "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  echo "Installing $3 from conda-forge into .tools" >&2
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$3" >&2
  printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$prefix/bin/$1" >"$prefix.bin/$1"
  chmod +x "$prefix.bin/$1"
  hash -r
}

need_neovim() { need nvim 0.11 nvim; }
need_helix() { need hx 25.07.1 helix=25.07.1; }
need_python() { need python3 3.10 python; }

need_python_peers() {
  local folder="$root/tests/peers"
  python3 -m pip --version >/dev/null 2>&1 || use_own python3 3.10 python python
  if ! [ "$folder/python_modules" -nt "$folder/requirements.txt" ]; then
    python3 -m pip install --quiet --upgrade --target "$folder/python_modules" --requirement "$folder/requirements.txt" >&2
  fi
}

need_npm() {
  need node 22.13 nodejs=22
  has npm any || use_own npm any nodejs=22 npm
}

# need_node [FOLDER]: installs the folder's packages too, unless they are as its lock file says.
# By default those of the VS Code extension.
need_node() {
  need_npm
  local folder="$root/${1:-editors/vscode}"
  if ! [ "$folder/node_modules/.package-lock.json" -nt "$folder/package-lock.json" ]; then
    (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund >&2)
  fi
}

find_chromium() {
  command -v "${CHROMIUM:-chromium}" || command -v chromium-browser || command -v google-chrome
}

need_rust() {
  if ! has cargo 1.95 || ! has cc any; then
    echo "Building emend needs a C compiler, and Rust 1.95 or later: https://rustup.rs" >&2
    exit 1
  fi
}
