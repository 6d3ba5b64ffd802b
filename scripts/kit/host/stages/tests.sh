# shellcheck shell=bash
# The specs and the C tests, on the device.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"
# shellcheck source=scripts/kit/host/test-files.sh
source "$KIT/test-files.sh"

skip_without_device

# Names that start with these go first, in this order. They are where a GPU is most likely to differ from the
# simulator: generated kernels, which also take longest, then the libraries, graphs, streams and written kernels.
first=(cuda_arrangements random_graph reduction unary binary casts cudnn products fft compile_ random_traces
  attention convolution api_test plans buffers scan sort raw_cuda custom_kernels compiled variables frame_loop
  host_data indexing movement writes sizes large_library_calls out_of_memory random accuracy nn_fixtures grad models)

ranked_files() {
  local file rank
  for file in tests/spec/*_spec.lua tests/c/*; do
    rank=0
    while ((rank < ${#first[@]})) && [[ ${file##*/} != "${first[rank]}"* ]]; do ((++rank)); done
    echo "$rank $file"
  done | sort -sn | cut -d ' ' -f 2-
}

mapfile -t files < <(ranked_files)

if [[ -n $KIT_TESTS ]]; then
  chosen=()
  for name in $KIT_TESTS; do
    before=${#chosen[@]}
    for file in "${files[@]}"; do
      [[ $file != */"$name" && $file != */"$name"_spec.lua ]] || chosen+=("$file")
    done
    ((${#chosen[@]} > before)) || record "$name" FAIL 0 1 0 "the kit has no such test"
  done
  files=("${chosen[@]}")
fi

for file in "${files[@]}"; do start_file "${file##*/}" "$file"; done
conclude_files
