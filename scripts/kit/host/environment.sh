# shellcheck shell=bash
# The temporary folder that the kit runs in, and the search paths.

export KIT_WORK

unpack() {
  KIT_WORK=$(mktemp -d -t moonfuse-kit.XXXXXX) || refuse "cannot make a temporary folder"
  mkdir "$KIT_WORK"/{running,tmp,tree}
  tar -C "$KIT_WORK/tree" --no-same-owner -xzf "$KIT/tree.tar.gz" && return
  rm -rf "$KIT_WORK"
  refuse "cannot unpack $KIT/tree.tar.gz"
}

# The toolkit's folders, then those of Python's nvidia packages, then the driver's in a container.
cuda_folders() {
  local nvcc home
  nvcc=$(command -v nvcc) && nvcc=$(realpath "$nvcc")
  for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
    [[ -z $home || $home == /usr ]] || printf '%s\n' "$home"/{lib64,lib}
  done
  timeout 10 "$KIT_PYTHON" -c '
import glob, sys
for entry in filter(None, sys.path):
    print(*sorted(glob.glob(glob.escape(entry) + "/nvidia/*/lib")), sep="\n")' 2>/dev/null
  echo /usr/local/nvidia/lib64
}

set_environment() {
  local tree=$KIT_WORK/tree folder
  export KIT_PYTHON=${MOONFUSE_PYTHON:-python3} KIT_HOST_LIBRARY_PATH=${LD_LIBRARY_PATH:-}

  local libraries=$tree/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  while read -r folder; do
    [[ ! -d $folder || :$libraries: == *:"$folder":* ]] || libraries+=:$folder
  done < <(cuda_folders)
  export LD_LIBRARY_PATH=$libraries PATH=$tree/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

  # Without the default paths, so that a module that the kit lacks is missed on every host alike.
  export LUA_PATH="$tree/lua/?.lua;$tree/lua/?/init.lua" LUA_CPATH="$tree/lua/?.so"
  unset LUA_INIT

  install -m 755 "$KIT/host-python" "$tree/bin"
  export MOONFUSE_COMMAND=$tree/bin/moonfuse MOONFUSE_PYTHON=$tree/bin/host-python
  export MOONFUSE_CACHE_DIR=${MOONFUSE_CACHE_DIR:-$KIT_WORK/kernel-cache} TMPDIR=$KIT_WORK/tmp
}
