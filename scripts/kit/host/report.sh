# shellcheck shell=bash
# The closing table and the report file, from what the stages left in their folders.

# first_line FILE DEFAULT
first_line() {
  grep -m 1 . "$1" 2>/dev/null || echo "$2"
}

print_heading() {
  local facts=$KIT_WORK/stages/preflight card
  card=$(first_line "$facts/card" "none could be opened")
  echo "Moonfuse on $MOONFUSE_DEVICE, $(date -u '+%F %R') UTC"
  case ${MOONFUSE_DEVICE%:*},${card,,} in
  cpu,*) echo "This run was on the CPU. It says nothing about a GPU." ;;
  *simulated*) echo "The device was simulated. Nothing here ran on a GPU, and no time here is a GPU's." ;;
  esac
  printf '%-8s%s\n' card "$card" driver "$(first_line "$facts/driver" none)" commit "$(<"$KIT/COMMIT")" \
    host "$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release), $(nproc) cores"
}

# print_table STAGE...: fails unless each passed or was skipped.
print_table() {
  local stage verdict details status=0
  printf '\n%-10s %-8s %7s\n' stage result seconds
  for stage; do
    local folder=$KIT_WORK/stages/$stage
    read -r verdict details < <(first_line "$folder/result" "FAIL it did not finish")
    printf '%-10s %-8s %7s  %s\n' "$stage" "$verdict" "$(first_line "$folder/seconds" -)" "$details"
    [[ $verdict == ok || $verdict == skipped ]] || status=1
  done
  return "$status"
}

# write_report STAGE...
write_report() {
  local stage status=0
  { print_heading && print_table "$@"; } >"$KIT_REPORT" || status=1
  printf '\n%s\n\nThe report is %s\n' "$(<"$KIT_REPORT")" "$KIT_REPORT"
  for stage; do
    echo
    cat "$KIT_WORK/stages/$stage"/{log,details} 2>/dev/null
  done >>"$KIT_REPORT"
  return "$status"
}
