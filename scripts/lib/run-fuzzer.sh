#!/usr/bin/env bash
# Runs one fuzzer for scripts/sanitize, from the top of the checkout, and prints its report in one piece. It starts
# from the target's inputs, which include every past finding, and from the fixtures of its format.
#
# usage: run-fuzzer.sh BUILD_FOLDER RUNS TARGET
set -euo pipefail
shopt -s nullglob
export LC_ALL=C

folder=$1/tests/fuzz runs=$2 target=$3
seeds=(tests/fuzz/inputs/"$target"/* tests/fixtures/files/*."$target")
[[ $target != picture ]] || seeds+=(tests/fixtures/files/*.{png,jpg,jpeg})

# Each input becomes a file, and a save waits for the disk.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT

options=(-seed=1 -runs="$runs")
if [[ -n ${MOONFUSE_FUZZ_SECONDS:-} ]]; then
  mkdir -p "$folder/$target-corpus"
  options=(-max_total_time="$MOONFUSE_FUZZ_SECONDS" "$folder/$target-corpus")
fi

status=0
TMPDIR=$scratch UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:halt_on_error=1 "$folder/${target}_fuzzer" \
  -seed_inputs="$(IFS=, && echo "${seeds[*]}")" -dict="tests/fuzz/dictionaries/$target.dict" -max_len=4200 \
  -malloc_limit_mb=256 -rss_limit_mb=1024 -timeout=120 -reload=0 -artifact_prefix="$folder/$target-" \
  "${options[@]}" >"$scratch/log" 2>&1 || status=$?

if ((status != 0)); then
  printf 'FAIL  %s\n%s\n' "$target" "$(grep -av '^#[0-9]' "$scratch/log" | tail -n 60)"
  exit 1
fi
awk -v target="$target" -v seconds="$SECONDS" '$2 == "DONE" {
  printf "ok    %-12s %9d runs  %5d edges  %4d s\n", target, substr($1, 2), $4, seconds; is_done = 1 }
  END { exit !is_done }' "$scratch/log"
