# shellcheck shell=bash
# The benchmarks. Moonfuse goes alone first, so that its figures survive if the peers use up the time.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"

skip_without_device
verdict=ok notes=()

# bench TITLE ARGUMENT...
bench() {
  local log=$STAGE_FOLDER/output outcome=finished
  bounded "$log" moonfuse "$PWD/bench/main.lua" --size "$KIT_SIZE" "${@:2}"
  case $? in
  0) ;;
  "$OUT_OF_TIME") outcome="out of time" verdict=${verdict/ok/CUT} ;;
  *) outcome=failed verdict=FAIL ;;
  esac
  printf -- '-- %s: %s\n%s\n\n' "$1" "$outcome" "$(<"$log")"
  notes+=("$1: $outcome;")
}

bench alone --alone
if host_has peers; then bench "against the peers" fused; else notes+=("no peers;"); fi
! device_is_simulated || notes+=("simulated, so no figures;")
conclude "$verdict" "${notes[*]} $KIT_SIZE sizes"
