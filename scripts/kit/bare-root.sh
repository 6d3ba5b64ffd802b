# shellcheck shell=bash
# A root file system with nothing that a GPU host would lack: Debian's minimal base, and g++ for the simulator.

# make_bare_root FOLDER: once, from the archive and release that apt uses.
make_bare_root() {
  local folder=$1 release mirror proxy=
  [[ ! -f $folder.complete || ! -d $folder ]] || return 0
  need_command debootstrap
  locked install_missing

  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt's own substitution
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" "Component: main" | sed -n 1p)
  [[ -n $mirror ]] || fail "apt knows no archive for '$release': run apt-get update"
  eval "$(apt-config shell proxy Acquire::http::Proxy)"

  echo "Installing a minimal $release in $folder" >&2
  rm -rf --one-file-system "$folder" "$folder.complete"
  mkdir -p "$folder"
  # In a mount namespace of its own, so that what it mounts ends with it.
  env ${proxy:+"http_proxy=$proxy"} unshare --mount nice \
    debootstrap --variant=minbase --include=g++ "$release" "$folder" "$mirror" >"$folder.log" 2>&1 ||
    fail "debootstrap failed: $(tail -n 5 "$folder.log")"
  rm -f "$folder"/var/cache/apt/archives/*.deb
  touch "$folder.complete"
}
