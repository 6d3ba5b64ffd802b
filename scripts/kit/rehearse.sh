# shellcheck shell=bash
# Running the kit under the simulator, in a root file system that has no more than a GPU host has.
: "${root:?}" "${build_dir:?}"
# shellcheck source=scripts/kit/pack.sh
source "$root/scripts/kit/pack.sh"
# shellcheck source=scripts/kit/bare-root.sh
source "$root/scripts/kit/bare-root.sh"

# enter BARE_ROOT TOOLKIT COMMAND...: in namespaces of its own, so there is no network, and neither a mount nor
# a process outlives it.
enter() {
  # shellcheck disable=SC2016 # for the inner shell
  unshare --mount --propagation private --net --pid --kill-child --mount-proc="$1/proc" sh -c '
    mount --bind -o ro "$2" "$1/usr/local/cuda" && bare=$1 && shift 2 && exec chroot "$bare" "$@"' sh "$@"
}

# rehearse KIT [ARGUMENT...]: packs the kit, and runs it with the arguments. The report goes to the build folder.
rehearse() {
  local bare=$build_dir/bare-root report=$build_dir/rehearsal-report.txt simulator toolkit status=0
  pack_kit "$1"
  make_bare_root "$bare"
  simulator=$("$root/scripts/cudasim" printenv LD_LIBRARY_PATH)
  toolkit=$(sed -n 's/^DEFS = .*-DMF_CUDA_HOME=\\"\([^"]*\)\\".*/\1/p' "$build_dir/Makefile")
  [[ $toolkit != /usr ]] || fail "a rehearsal needs the toolkit in a folder of its own, not in /usr"

  rm -rf "$bare"/{kit,simulator,out} "$report"
  mkdir -p "$bare"/{simulator,usr/local/cuda}
  cp -RL --no-preserve=mode "$1" "$bare/kit"
  cp -L "${simulator%%:*}"/lib*.so.*[0-9] "$bare/simulator"
  copy_needed_libraries "$bare/simulator" "$bare"/simulator/*
  # The simulator must find these in the kit, which shows that the kit has them.
  (cd "$bare/simulator" && rm -f "${opened_libraries[@]}")
  # Compiling for the simulator is slow, so what the tests have compiled is reused.
  [[ ! -d $build_dir/kernel-cache ]] || cp -au "$build_dir/kernel-cache" "$bare"

  enter "$bare" "$toolkit" env -i PATH=/usr/bin:/bin HOME=/root OUT=/out LD_LIBRARY_PATH=/simulator \
    MOONFUSE_CACHE_DIR=/kernel-cache bash /kit/run --size small "${@:2}" || status=$?
  [[ ! -s $bare/out/gpu-report.txt ]] || { cp "$bare/out/gpu-report.txt" "$report" && echo "It is copied to $report"; }
  return "$status"
}
