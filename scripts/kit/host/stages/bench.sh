# shellcheck shell=bash
# The benchmarks, by importance. Moonfuse goes alone first, so that its figures survive if the peers use up the time.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"

skip_without_device
verdict=ok notes=()

# [is_extra=true] bench TITLE ARGUMENT...: an extra takes whatever time is left, and need not finish.
bench() {
  local log=$STAGE_FOLDER/output outcome=finished
  bounded "$log" moonfuse "$PWD/bench/main.lua" --size "$KIT_SIZE" "${@:2}"
  case $? in
  0) ;;
  "$OUT_OF_TIME") outcome="out of time" && { ${is_extra:-false} || verdict=${verdict/ok/CUT}; } ;;
  *) outcome=failed verdict=FAIL ;;
  esac
  printf -- '-- %s: %s\n%s\n\n' "$1" "$outcome" "$(<"$log")"
  notes+=("$1: $outcome;")
}

bench alone --alone gpu
if host_has peers && ! device_is_simulated; then
  bench "against PyTorch" --peers torch graph conv attention
  bench "against all peers" chain sumsq softmax grayscott particles layernorm
else
  notes+=("no peers;")
fi
is_extra=true bench extras --alone nbody kindred colsum transposed cumsum gather scatter_add models calls frames
! device_is_simulated || notes+=("simulated, so no figures;")
conclude "$verdict" "${notes[*]} $KIT_SIZE sizes"
