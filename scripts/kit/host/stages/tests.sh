# shellcheck shell=bash
# The specs and the C tests, on the device.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"
# shellcheck source=scripts/kit/host/test-files.sh
source "$KIT/test-files.sh"

skip_without_device

# The shortest files go first: they run fixtures or random graphs, and so compile the most kernels.
mapfile -t files < <(find tests/spec -name '*_spec.lua' -printf '%s %p\n' | sort -n | cut -d ' ' -f 2-)
files+=(tests/c/*)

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
