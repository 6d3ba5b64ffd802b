# shellcheck shell=bash
# Installing what is missing. Each need is probed for itself, so a copy from anywhere satisfies it.

missing_packages=()

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# need_command COMMAND [PACKAGE]: the Debian package has the command's name unless given.
need_command() {
  command -v "$1" >/dev/null || missing_packages+=("${2:-$1}")
}

# need_library PKG_CONFIG_NAME PACKAGE
need_library() {
  pkg-config --exists "$1" 2>/dev/null || missing_packages+=("$2")
}

# Installs what the need_* calls found missing.
install_missing() {
  ((${#missing_packages[@]} > 0)) || return 0
  local names=${missing_packages[*]} apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)

  command -v apt-get >/dev/null || fail "install your system's equivalents of these Debian packages: $names"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "sudo is missing; as root, run: apt-get install $names"
    apt=(sudo "${apt[@]}")
  fi

  echo "Installing $names" >&2
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing_packages[@]}" </dev/null >&2 ||
    fail "could not install: $names"
  missing_packages=()
}

# create_venv FOLDER REQUIREMENT...: a fresh Python environment with these packages.
create_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || missing_packages+=(python3-venv)
  install_missing
  echo "Installing ${*:2} in $1" >&2
  python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}" </dev/null >&2
}
