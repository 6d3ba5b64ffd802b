# shellcheck shell=bash
# Packing. The kit is host/ and one archive, which keeps the links and permissions that a copy may lose.
: "${root:?}" "${build_dir:?}"

size_limit_mib=40
busted_modules=(busted cliargs dkjson lfs luassert mediator pl say system term)
# No program links these, so ldd cannot find them.
opened_libraries=(libopenblas.so.0 libfftw3.so.3 libfftw3f.so.3)
# Every Debian or Ubuntu has these, and the host's own programs must keep its copies.
base_libraries='^lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so'
# These need the checkout, the simulator or a terminal.
specs_left_out=(convolution_machine_code_spec.lua docs_spec.lua gpu_kit_spec.lua help_spec.lua installed_spec.lua
  repl_spec.lua repl_terminal_spec.lua simulated surface_spec.lua)
# These never use a GPU.
specs_left_out+=(interpreter_spec.lua jit_setting_spec.lua limits_spec.lua machine_code_spec.lua nvrtc_spec.lua)

# The C tests that use the public header, and so the default device, without needing the simulator.
device_c_tests() {
  (cd "$root" && grep -l '^#include "moonfuse.h"' tests/c/*_test.c* | grep -v /cudasim_ | sed 's/\.[a-z]*$//')
}

describe_commit() {
  local commit
  commit=$(git -C "$root" rev-parse HEAD 2>/dev/null) || commit="unknown: not packed from a git checkout"
  [[ -z $(git -C "$root" status --porcelain 2>/dev/null) ]] || commit+=", with uncommitted changes"
  echo "$commit"
}

# copy_busted FOLDER: from wherever this system's LuaJIT finds it.
copy_busted() {
  local module folder found folders
  mapfile -t folders < <(luajit -e '
    for folder in (package.path .. ";" .. package.cpath):gmatch("(/[^;?]*)/%?") do print(folder) end' | sort -u)
  for module in "${busted_modules[@]}"; do
    found=false
    for folder in "${folders[@]/%//$module}"; do
      for path in "$folder" "$folder.lua" "$folder.so"; do
        [[ ! -e $path ]] || { cp -RL "$path" "$1" && found=true; }
      done
    done
    $found || fail "cannot find the Lua module '$module', which busted needs"
  done
}

# copy_needed_libraries FOLDER BINARY...
copy_needed_libraries() {
  local name path
  while read -r name path; do
    [[ $path == /* ]] || fail "cannot find the library $name"
    [[ $name =~ $base_libraries || -e $1/$name ]] || cp -L "$path" "$1/$name"
  done < <(ldd "${@:2}" | sed -n 's/^\t\([^ ]*\) => \(.*\)/\1 \2/p' | sed 's/ (0x.*//')
}

# gather FOLDER C_TEST...: laid out like the checkout, since the specs name files from its root.
gather() {
  local tree=$1 name path zip
  mkdir -p "$tree"/{bin,lib,lua,tests/c}
  cp -R "$root"/{.busted,bench,examples} "$tree"
  cp -R "$root"/tests/{fixtures,spec,support} "$tree/tests"
  (cd "$tree/tests/spec" && rm -r "${specs_left_out[@]}")
  (cd "$build_dir" && cp "${@:2}" "$tree/tests/c")

  cp -L "$build_dir/bin/moonfuse" "$(command -v luajit)" "$tree/bin"
  echo 'require "busted.runner" { standalone = false }' >"$tree/busted.lua"
  copy_busted "$tree/lua"

  cp -L "$build_dir/.libs/libmoonfuse.so.0" "$tree/lib"
  ln -s ../lib/libmoonfuse.so.0 "$tree/lua/moonfuse.so"
  # Its number differs between releases of Debian.
  zip=$(objdump -p "$(cc -print-file-name=libzip.so)" | sed -n 's/^ *SONAME *//p')
  for name in "${opened_libraries[@]}" "$zip"; do
    path=$(cc -print-file-name="$name")
    [[ $path == /* ]] || fail "cannot find the library $name"
    cp -L "$path" "$tree/lib/$name"
  done
  LD_LIBRARY_PATH=$tree/lib copy_needed_libraries "$tree/lib" "$tree"/{bin,lib,tests/c}/* "$tree"/lua/{*,*/*}.so
  # The name under which the specs open it.
  ln -s libpng16.so.16 "$tree/lib/libpng16.so"
}

# pack_kit FOLDER: replaces an earlier kit, and nothing else.
pack_kit() {
  local kit=$1 c_tests kib
  [[ ! -e $kit || -f $kit/COMMIT || -z $(ls -A "$kit") ]] || fail "'$kit' exists, and is not a kit"
  need_command c++ g++
  need_command luajit
  need_command busted lua-busted
  locked install_missing
  mapfile -t c_tests < <(device_c_tests)
  build in-tree "${c_tests[@]}"
  grep -q '^DEFS = .*-DMF_CUDA_HOME' "$build_dir/Makefile" || fail "this build has no CUDA back end"

  rm -rf "$kit"
  mkdir -p "$kit"
  describe_commit >"$kit/COMMIT"
  cp -R "$root"/scripts/kit/host/* "$kit"
  gather "$kit/tree" "${c_tests[@]}"
  tar -C "$kit/tree" -c . | gzip --fast >"$kit/tree.tar.gz"
  rm -r "$kit/tree"

  read -r kib _ < <(du -sk --apparent-size "$kit")
  ((kib < size_limit_mib * 1024)) || fail "the kit takes $((kib / 1024)) MiB, and must be under $size_limit_mib"
  echo "Packed $kit: $((kib / 1024)) MiB, for $(uname -m) with $(getconf GNU_LIBC_VERSION) or later"
}
