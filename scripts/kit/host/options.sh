# shellcheck shell=bash
# The command line of run. The stages read it from the environment.

export MOONFUSE_DEVICE=cuda KIT_SECONDS=460 KIT_FILE_SECONDS='' KIT_JOBS='' KIT_SIZE=large KIT_TESTS=''
export KIT_REPORT=${OUT:-.}/gpu-report.txt
KIT_STAGES=(preflight tests sanitizer bench)

usage() {
  cat <<USAGE
usage: run [options] [test...]

A test is a spec file or a C test, such as fft_spec.lua, fft or api_test; all by default.

  --stages LIST      of tests,sanitizer,bench; the preflight always runs
  --seconds N        for the whole run, shared among the stages ($KIT_SECONDS)
  --file-seconds N   stops each test file after this long, so that a slow run reaches all of them
  --jobs N           test files at once (one for each core)
  --size SIZE        of the benchmarks: small, standard or large ($KIT_SIZE)
  --device NAME      cuda, cuda:N or cpu ($MOONFUSE_DEVICE)
  --report FILE      (gpu-report.txt, in \$OUT if that is set)

The peers are those of MOONFUSE_PYTHON, else of python3. The status is 0 if nothing failed or ran out of time.
USAGE
}

refuse() {
  echo "run: $*" >&2
  exit 2
}

choose_stages() {
  local stage
  KIT_STAGES=(preflight)
  for stage in tests sanitizer bench; do [[ ,$1, != *,$stage,* ]] || KIT_STAGES+=("$stage"); done
}

# require OPTION VALUE PATTERN MEANING
require() {
  [[ $2 =~ ^($3)$ ]] || refuse "$1 takes $4, not '$2'"
}

read_options() {
  local count='[1-9][0-9]{0,5}' stage='(preflight|tests|sanitizer|bench)'
  while (($# > 0)); do
    local option=$1 value=${2:-}
    shift
    case $option in
    -h | --help) usage && exit ;;
    --stages) require "$option" "$value" "$stage(,$stage)*" "a list of stages" && choose_stages "$value" ;;
    --seconds) require "$option" "$value" "$count" "a positive integer" && KIT_SECONDS=$value ;;
    --file-seconds) require "$option" "$value" "$count" "a positive integer" && KIT_FILE_SECONDS=$value ;;
    --jobs) require "$option" "$value" "$count" "a positive integer" && KIT_JOBS=$value ;;
    --size) require "$option" "$value" 'small|standard|large' "small, standard or large" && KIT_SIZE=$value ;;
    --device) require "$option" "$value" 'cpu|cuda(:[0-9]+)?' "cuda, cuda:N or cpu" && MOONFUSE_DEVICE=$value ;;
    --report) require "$option" "$value" '.+' "a file" && KIT_REPORT=$value ;;
    -*) refuse "there is no option '$option'; try --help" ;;
    *) KIT_TESTS+=" ${option##*/}" && continue ;;
    esac
    shift
  done
  KIT_REPORT=$(realpath -m "$KIT_REPORT")
  { mkdir -p "${KIT_REPORT%/*}/" && : >"$KIT_REPORT"; } || refuse "cannot write the report"
}
