# shellcheck shell=bash
# Running test files side by side, for the stages that do. Specs speak TAP, which gives each result as it comes,
# so a file that crashes or runs out of time keeps what it had found.

DETAIL_LINES=300
tally=$STAGE_FOLDER/tally
: >"$tally"

# count_results LOG: "PASSED FAILED SKIPPED FINISHED", from TAP or from a C test's closing line.
count_results() {
  local closing
  closing=$(sed -nE 's/^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$/\1 \2 0\4 true/p' "$1" | tail -n 1)
  [[ -z $closing ]] || { echo "$closing" && return; }
  local skipped finished=false
  skipped=$(grep -acE '^ok [0-9]+ - # SKIP' "$1")
  ! grep -aqE '^1\.\.[0-9]+$' "$1" || finished=true
  echo "$(($(grep -acE '^ok [0-9]+ ' "$1") - skipped)) $(grep -acE '^not ok [0-9]+ ' "$1") $skipped $finished"
}

# record LABEL VERDICT PASSED FAILED SKIPPED NOTE
record() {
  echo "$2 $3 $4 $5" >>"$tally"
  printf '%-7s %-44s %5d of %-5d %s\n' "$2" "$1" "$3" $(($3 + $4 + $5)) "$6"
}

describe_log() {
  echo "---- $1"
  grep -aE '^ok ' "$2" | tail -n 1 | sed 's/^ok [0-9]* -/last to pass:/'
  grep -avE '^(ok [0-9]+ - [^#]|1\.\.[0-9]+$)' "$2" | cut -c 1-400 >"$2.rest"
  head -n "$DETAIL_LINES" "$2.rest"
  # What follows may be a long list of failures, and a crash comes last.
  tail -n +$((DETAIL_LINES + 1)) "$2.rest" | tail -n 20 | sed '1i [...]'
}

# run_file LABEL FILE [WRAPPER...]
run_file() {
  local label=$1 file=$2 log=$STAGE_FOLDER/$BASHPID.log began=$EPOCHSECONDS command=("$2")
  local status verdict=ok note='' passed failed skipped finished
  [[ $file != *.lua ]] || command=(luajit busted.lua --output=TAP "$file")
  limit=$KIT_FILE_SECONDS bounded "$log" "${@:3}" "${command[@]}"
  status=$?
  read -r passed failed skipped finished < <(count_results "$log")

  if ((status == OUT_OF_TIME)); then
    verdict=CUT note=", out of time"
  elif ! $finished || ((status != 0 && failed == 0)); then
    failed=$((failed + 1)) note=", exited with status $status"
  fi
  ((failed == 0)) || verdict=FAIL
  record "$label" "$verdict" "$passed" "$failed" $((10#$skipped)) "$((EPOCHSECONDS - began)) s$note"
  [[ $verdict == ok && $skipped -eq 0 ]] || describe_log "$label" "$log" >"$log.details"
}

# Custom kernels on the CPU are compiled on the host, and binutils comes with the compiler.
needs_compiler() {
  grep -qw nm "$1" && return
  grep -qE 'mf\.kernel\b|mf_custom_kernel_|mf_locate_compiler|support\.objects|host_workload' "$1" && { [[ $MOONFUSE_DEVICE == cpu ]] || grep -qw cpu "$1"; }
}

# start_file LABEL FILE [WRAPPER...]: as soon as a core is free.
start_file() {
  if ! host_has compiler && needs_compiler "$2"; then
    record "$1" skipped 0 0 0 "it may need a C compiler, for a custom kernel on the CPU"
    return
  fi
  while (($(jobs -pr | wc -l) >= ${KIT_JOBS:-$(nproc)})); do wait -n; done
  run_file "$@" &
}

conclude_files() {
  local verdict passed failed skipped totals=(0 0 0) text
  local -A verdicts=([ok]=0 [FAIL]=0 [CUT]=0 [skipped]=0)
  wait
  cat "$STAGE_FOLDER"/*.details >"$STAGE_FOLDER/details" 2>/dev/null
  while read -r verdict passed failed skipped; do
    verdicts[$verdict]=$((verdicts[$verdict] + 1))
    totals=($((totals[0] + passed)) $((totals[1] + failed)) $((totals[2] + skipped)))
  done <"$tally"

  text="${totals[0]} passed, ${totals[1]} failed, ${totals[2]} skipped; files: $(wc -l <"$tally")"
  ((verdicts[CUT] == 0)) || text+=", ${verdicts[CUT]} out of time"
  ((verdicts[skipped] == 0)) || text+=", ${verdicts[skipped]} skipped for want of a C compiler"
  ((verdicts[FAIL] == 0)) || conclude FAIL "$text"
  ((verdicts[CUT] == 0)) || conclude CUT "$text"
  ((totals[0] > 0)) || conclude FAIL "$text"
  conclude ok "$text"
}
