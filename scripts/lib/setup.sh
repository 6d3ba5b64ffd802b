# shellcheck shell=bash
# The set-up that the scripts share. It leaves standard input and output to the caller.
#
#   root       the checkout
#   build_dir  MOONFUSE_BUILD_DIR, else build/ in the checkout
#   moonfuse   the command, once built

root=$(cd "${BASH_SOURCE[0]%/*}/../.." >/dev/null && pwd -P)
build_dir=${MOONFUSE_BUILD_DIR:-$root/build}
[[ $build_dir == /* ]] || build_dir=$PWD/$build_dir
# shellcheck disable=SC2034 # for the scripts that source this
moonfuse=$build_dir/bin/moonfuse

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

need_build_tools() {
  need_command cc gcc
  need_command make
  need_command autoreconf autoconf
  need_command automake
  need_command libtoolize libtool
  need_command pkg-config
  need_command luajit
  need_library luajit libluajit-5.1-dev
  need_library libpng libpng-dev
  need_library libjpeg libjpeg-dev
  need_library jansson libjansson-dev
  need_library libzip libzip-dev
  need_library libxxhash libxxhash-dev
  need_library openblas libopenblas-dev
  need_library fftw3 libfftw3-dev
  need_library libedit libedit-dev
}

# install_numpy FOLDER: in a Python environment there. Debian 12's NumPy predates DLPack's versioned struct.
install_numpy() {
  local numpy=numpy==2.4.6 stamp=$1/installed
  [[ ! -f $stamp || $(<"$stamp") != "$numpy" ]] || return 0
  need_command python3
  install_missing
  create_venv "$1" "$numpy"
  echo "$numpy" >"$stamp"
}

# locked COMMAND...: one at a time in a checkout, whose build folders all share the files that Autotools
# generates.
locked() {
  command -v flock >/dev/null || fail "flock is missing: install util-linux"
  (
    flock 9
    "$@" 9>&-
  ) 9>>"$root/.build.lock" </dev/null >&2
}

# configure_folder FOLDER [OPTION...]: only once, since make reruns configure when it has to.
configure_folder() {
  local folder=$1 source_dir
  shift
  if [[ ! -f $root/configure || ! -f $root/Makefile.in ]]; then
    echo "Generating the build system"
    (cd "$root" && mkdir -p build-aux/m4 && LIBTOOLIZE="libtoolize --quiet" autoreconf --install 2>build-aux/log) ||
      fail "autoreconf failed: $(<"$root/build-aux/log")"
  fi
  [[ ! -f $folder/Makefile || ! -f $folder/libtool ]] || return 0

  # Automake refuses white space in the path to the sources, and a relative one seldom has any.
  mkdir -p "$folder"
  source_dir=$(realpath --relative-to="$folder" "$root")
  [[ $source_dir != *[[:space:]]* ]] ||
    fail "Autotools cannot build from '$source_dir', which has white space: set MOONFUSE_BUILD_DIR to a folder in the checkout"
  echo "Configuring in $folder"
  (cd -P "$folder" && "$source_dir/configure" --quiet "$@")
}

# make_in FOLDER [ARGUMENT...]
make_in() {
  make --no-print-directory --no-builtin-rules --jobs="$(nproc)" --directory="$1" "${@:2}"
}

install_and_build() {
  need_build_tools
  install_missing
  configure_folder "$build_dir"
  make_in "$build_dir" "$@" || fail "the build failed"
}

# build TARGET...: the target in-tree is the command and the Lua module.
build() {
  locked install_and_build "$@"
}
