# shellcheck shell=bash
# Which files of tests belong in each pass of scripts/test, and in what order. Paths are relative to the
# checkout where they lie within it.
: "${root:?}"

# Names that start with these take the longest, roughly in this order. They go first, so that no core is left
# alone with one at the end.
longest_first=(runtests
  interpreter kinds random_graph same_bits unary classifier wrong_arguments reduction binary convolution examples
  collector attention laziness accuracy nn_ variables random models nvrtc machine_code compile host_interruptions large
  casts movement indexing products fft sizes promotion gradient scan sort plot math gpu_kit)

# test_files_in PATH: the specs, C, Python and Julia tests in a folder, or the one that is named.
test_files_in() {
  local file
  find "$1" -name '*_spec.lua' -o -name '*_test.c' -o -name '*_test.cpp' -o -name '*_test.py' -o -name runtests.jl |
    sort | while IFS= read -r file; do
    echo "${file#"$root/"}"
  done
}

# Whether a file could run differently with MOONFUSE_JIT=off.
follows_jit() {
  case ${1##*/} in
  interpreter_* | jit_setting_* | kernel_cache_* | fork_* | signals_*) false ;; # they choose for themselves
  installed_* | large_library_calls_*) false ;; # one has a case with no compiler, and one is about BLAS and FFTW
  nvrtc_* | *machine_code_* | raw_cuda_* | custom_kernel_errors_*) false ;;
  *.lua) ;;
  *) grep -q mf_context_create "$root/$1" ;;
  esac
}

# adds_to_interpreted PASS FILE: whether the pass can show anything that the interpreted one does not. Compiling is
# most of the suite's time, and interpreter_spec and same_bits_spec show that it changes no bit.
adds_to_interpreted() {
  case ${2##*/} in
  # Formulas, from primitives that other files try on every back end.
  nn_differences_* | gradient_complex_*) false ;;
  gradient_rules_*) [[ $1 != simulated ]] ;;
  # The work of the host, which meets a device only in transfers and failures.
  wrong_arguments_* | host_interruptions_* | plot_* | csv_* | load_* | npz_* | safetensors_* | save_*) [[ $1 != cpu ]] ;;
  error_codes_* | stored_files_*) [[ $1 != cpu ]] ;;
  esac
}

# belongs_in PASS FILE, given all of the run's `passes`
belongs_in() {
  [[ $1 == interpreted || " ${passes[*]:?} " != *" interpreted "* ]] || adds_to_interpreted "$@" || return 1
  [[ $1 != interpreted ]] || follows_jit "$2" || return 1
  case $2 in
  tests/c/cudasim_* | tests/spec/simulated/*) [[ $1 == simulated ]] ;;
  # These ask the real NVRTC, whose name the simulator takes, and run on no device.
  tests/spec/nvrtc_spec.lua | tests/spec/*machine_code_spec.lua) [[ $1 != simulated ]] ;;
  # These run on the CPU, whatever the default device.
  tests/spec/interpreter_spec.lua | tests/spec/jit_setting_spec.lua) [[ $1 != simulated ]] ;;
  # It runs its copy of the kit on the CPU.
  tests/spec/gpu_kit_spec.lua) [[ $1 == cpu ]] ;;
  # NumPy's memory is the CPU's.
  tests/python/*) [[ $1 == cpu ]] ;;
  # The prompt, the help and the manual are the same on every device.
  tests/spec/repl_*spec.lua | tests/spec/help_spec.lua | tests/spec/docs_spec.lua) [[ $1 == cpu ]] ;;
  # So are the public names and the limits.
  tests/spec/surface_spec.lua | tests/spec/limits_spec.lua) [[ $1 == cpu ]] ;;
  # Only through the public header does a C test reach the default device.
  tests/c/*) [[ $1 != simulated ]] || grep -q '^#include "moonfuse.h"' "$root/$2" ;;
  esac
}

# test_files_for PASS FILE...: those that belong in the pass, a line each, the longest first.
test_files_for() {
  local file rank
  for file in "${@:2}"; do
    belongs_in "$1" "$file" || continue
    rank=0
    while ((rank < ${#longest_first[@]})) && [[ ${file##*/} != "${longest_first[rank]}"* ]]; do ((++rank)); done
    echo "$rank $file"
  done | sort -sn | cut -d ' ' -f 2-
}
