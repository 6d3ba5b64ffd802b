# shellcheck shell=bash
# What every stage starts with. It prints its progress, may leave longer text for the report in the file
# `details` of STAGE_FOLDER, and must conclude by STAGE_DEADLINE.
set -uo pipefail
cd "$KIT_WORK/tree" || exit

OUT_OF_TIME=124

# conclude ok|FAIL|CUT|skipped TEXT: the stage's row of the closing table.
conclude() {
  echo "$*" >"$STAGE_FOLDER/result"
  [[ $1 != skipped ]] || echo "skipped: ${*:2}"
  exit
}

seconds_left() {
  if [[ -e $KIT_WORK/stopping ]]; then echo 0; else echo $((STAGE_DEADLINE - EPOCHSECONDS)); fi
}

# [limit=SECONDS] bounded LOG COMMAND...: ends the command and its children at the limit or the deadline, and
# then gives OUT_OF_TIME. The output goes to a file, since a process that hung in the driver would hold a pipe.
bounded() {
  local log=$1 seconds began=$EPOCHSECONDS job status
  seconds=$(seconds_left)
  ((${limit:-seconds} >= seconds)) || seconds=$limit
  : >"$log"
  ((seconds > 0)) || return "$OUT_OF_TIME"
  timeout --kill-after=2 "$seconds" "${@:2}" >"$log" 2>&1 </dev/null &
  job=$!
  : >"$KIT_WORK/running/$job"
  wait "$job" 2>/dev/null
  status=$?
  rm "$KIT_WORK/running/$job"
  if ((status > 128)) && ((EPOCHSECONDS - began >= seconds || $(seconds_left) <= 0)); then status=$OUT_OF_TIME; fi
  return "$status"
}

# What the preflight found.
host_has() { [[ -e $KIT_WORK/stages/preflight/has-$1 ]]; }
device_is_simulated() { grep -qi simulated "$KIT_WORK/stages/preflight/card" 2>/dev/null; }

skip_without_device() {
  ! host_has no-device || conclude skipped "$MOONFUSE_DEVICE cannot be opened"
}
