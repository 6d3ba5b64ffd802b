# shellcheck shell=bash
# A sample of the tests under compute-sanitizer.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"
# shellcheck source=scripts/kit/host/test-files.sh
source "$KIT/test-files.sh"

# Addresses are computed in views, writes, indexing and the routines, and a plan gives cuDNN an exact workspace.
# Shared memory and barriers are in reductions, scans and sorting.
sample=(
  memcheck:spec/{random_graph_{views,writes,reductions},indexing,movement}_spec.lua
  memcheck:spec/{convolution_plan,attention,scan,sort}_spec.lua
  memcheck:c/api_test
  initcheck:spec/random_graph_mixed_spec.lua
  {racecheck,synccheck}:spec/{random_graph_reductions,reduction_axes}_spec.lua
  racecheck:spec/{scan,sort}_spec.lua
)
export MOONFUSE_TEST_GRAPHS=10
# Some tests provoke failures of the driver's calls, and check them.
sanitizer=(compute-sanitizer --error-exitcode 99 --print-limit 10 --report-api-errors no)

skip_without_device
host_has compute-sanitizer || conclude skipped "the host has no compute-sanitizer"
! device_is_simulated || conclude skipped "compute-sanitizer cannot watch a simulated device"

bounded "$STAGE_FOLDER/trial" "${sanitizer[@]}" moonfuse "$KIT/probe.lua" kernels
if grep -qi 'not supported' "$STAGE_FOLDER/trial"; then
  cat "$STAGE_FOLDER/trial"
  conclude skipped "compute-sanitizer does not support this device"
fi

for entry in "${sample[@]}"; do
  tool=${entry%%:*}
  start_file "$tool ${entry##*/}" "tests/${entry#*:}" "${sanitizer[@]}" --tool "$tool"
done
conclude_files
