#!/usr/bin/env bash
# Runs one file of tests for scripts/test, prints its report in one piece, and appends
# "PASSED FAILED SKIPPED" to TALLY.
#
# usage: SIMULATOR=FOLDER run-tests.sh TALLY [BUSTED_OPTION...] PASS FILE
set -euo pipefail

tally=$1 pass=${*: -2:1} file=${!#}
time_limit=1800

# The Julia tests are about the binding, and need not wait for a compiler.
[[ $file != *.jl ]] || : "${MOONFUSE_JIT:=auto}"
export MOONFUSE_DEVICE=$pass MOONFUSE_JIT=${MOONFUSE_JIT:-wait}
case $pass in
interpreted) MOONFUSE_DEVICE=cpu MOONFUSE_JIT=off ;;
simulated) export MOONFUSE_DEVICE=cuda LD_LIBRARY_PATH=${SIMULATOR:?}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ;;
esac

command=("$file")
[[ $file != *.lua ]] || command=(luajit "$(command -v busted)" --output=scripts/lib/busted_output.lua "${@:2:$#-3}" "$file")
[[ $file != *.py ]] || command=("${MOONFUSE_PYTHON:?}" "$file")
[[ $file != *.jl ]] || command=(julia --startup-file=no --compile=min scripts/lib/run-julia-tests.jl)

status=0
output=$(timeout --foreground "$time_limit" "${command[@]}" 2>&1 </dev/null) || status=$?

passed=0 failed=0 skipped=0 finished=false
closing_line='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'
if [[ ${output##*$'\n'} =~ $closing_line ]]; then
  passed=${BASH_REMATCH[1]} failed=${BASH_REMATCH[2]} skipped=${BASH_REMATCH[4]:-0} finished=true
  output=$(sed '$d' <<<"$output")
fi

# A crash is a failure, also one after the closing line.
if ! $finished || ((status != 0 && failed == 0)); then
  failed=$((failed + 1))
  output+="${output:+$'\n'}  exited with status $status"
  ((status != 124)) || output+=", at the limit of $time_limit s"
  $finished || output+=", with no count of its tests"
fi

verdict=ok
((failed == 0)) || verdict=FAIL
summary=$(printf '%-4s  %-11s  %-32s %5d of %-5d %4d s' "$verdict" "$pass" "${file##*/}" "$passed" \
  $((passed + failed + skipped)) "$SECONDS")

exec 9>>"$tally"
flock 9
echo "$summary${output:+$'\n'}$output"
echo "$passed $failed $skipped" >&9
