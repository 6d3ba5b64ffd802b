# shellcheck shell=bash
# Names whatever the host or the kit lacks, and leaves the facts that later stages and the report go by.
# shellcheck source=scripts/kit/host/stage.sh
source "$KIT/stage.sh"

missing=() absent=()

say() { printf '%-8s %-18s %s\n' "$@"; }

lacks() {
  say MISSING "$1" "$2"
  missing+=("$1")
}

does_without() {
  say absent "$1" "$2"
  absent+=("$1")
}

# start_probe NAME COMMAND...: probes run side by side, since each may wait seconds for a cold disk.
start_probe() {
  {
    bounded "$STAGE_FOLDER/$1.log" "${@:2}"
    echo $? >"$STAGE_FOLDER/$1.status"
  } &
}

# answer NAME: the probe's last line; or what went wrong, with a failing status.
answer() {
  case $(<"$STAGE_FOLDER/$1.status") in
  0) tail -n 1 "$STAGE_FOLDER/$1.log" && return ;;
  "$OUT_OF_TIME") echo "no answer in time" ;;
  *) echo "status $(<"$STAGE_FOLDER/$1.status"): $(head -n 8 "$STAGE_FOLDER/$1.log")" ;;
  esac
  return 1
}

# need NAME: keeps the answer as the fact of that name.
need() {
  local text
  text=$(answer "$1") || { lacks "$1" "$text" && return 1; }
  say ok "$1" "$text"
  echo "$text" >"$STAGE_FOLDER/$1"
}

check_programs() {
  local name unresolved
  for name in find ldd stat taskset timeout; do
    command -v "$name" >/dev/null || lacks "$name" "the specs or the benchmarks run it"
  done
  unresolved=$(ldd bin/{luajit,moonfuse} lib/* tests/c/* 2>&1 | grep 'not found' | sort -u)
  [[ -z $unresolved ]] || lacks libraries "$unresolved"
}

# find_optional NAME CONSEQUENCE COMMAND...: the fact is that the host has the first of these commands found.
find_optional() {
  local path
  path=$(command -v "${@:3}" | head -n 1)
  [[ -n $path ]] || { does_without "$1" "$2" && return; }
  say ok "$1" "$path"
  touch "$STAGE_FOLDER/has-$1"
}

check_peers() {
  local peers
  if ! command -v "$KIT_PYTHON" >/dev/null; then
    does_without peers "there is no $KIT_PYTHON, so the benchmarks time Moonfuse alone"
  elif peers=$(answer peers) && [[ -n $peers ]]; then
    say ok peers "$peers"
    touch "$STAGE_FOLDER/has-peers"
  else
    does_without peers "$KIT_PYTHON has none${peers:+ ($peers)}, so the benchmarks time Moonfuse alone"
  fi
}

check_cudnn() {
  local row
  row=$(answer info) && row=$(sed -n 's/^  cuDNN  *//p' "$STAGE_FOLDER/info.log")
  [[ $row == /* ]] || { does_without cuDNN "${row#missing: }; convolutions use patches" && return; }
  say ok cuDNN "$row"
}

check_driver() {
  local release
  need driver && ! device_is_simulated && release=$(answer release) || return 0
  echo "$release, $(<"$STAGE_FOLDER/driver")" >"$STAGE_FOLDER/driver"
}

start_probe card moonfuse bench/jobs/card.lua
for probe in driver kernels products transforms; do start_probe "$probe" moonfuse "$KIT/probe.lua" "$probe"; done
start_probe info moonfuse --info
start_probe busted luajit busted.lua --version
start_probe peers "$MOONFUSE_PYTHON" -B bench/measure.py "$MOONFUSE_DEVICE"
start_probe release nvidia-smi --id=0 --query-gpu=driver_version --format=csv,noheader
check_programs
wait

need busted
# A card that was only slow to answer still gets its tests.
need card || (($(<"$STAGE_FOLDER/card.status") == OUT_OF_TIME)) || touch "$STAGE_FOLDER/has-no-device"
[[ $MOONFUSE_DEVICE == cpu ]] || check_driver
if ! host_has no-device; then
  for probe in kernels products transforms; do need "$probe"; done
  [[ $MOONFUSE_DEVICE == cpu ]] || check_cudnn
fi
compilers=(cc gcc clang)
[[ -z ${MOONFUSE_CC:-} ]] || compilers=("$MOONFUSE_CC")
find_optional compiler "tried ${compilers[*]}; tests of custom CPU kernels are skipped" "${compilers[@]}"
find_optional compute-sanitizer "its stage is skipped" compute-sanitizer
check_peers

text=${absent[*]:+"absent: ${absent[*]}"}
((${#missing[@]} == 0)) || conclude FAIL "missing: ${missing[*]}${text:+; $text}"
conclude ok "${text:-nothing is missing}"
