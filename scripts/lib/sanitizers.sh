# shellcheck shell=bash
# Building with clang's sanitizers, and collecting what they report from every process.
: "${root:?}"

address_runtime() {
  clang -print-file-name="libclang_rt.asan-$(uname -m).so"
}

install_sanitizers() {
  need_build_tools
  need_command clang
  need_command llvm-symbolizer llvm
  need_command g++
  need_command setarch util-linux
  install_missing
  [[ -f $(address_runtime) ]] || missing_packages+=("libclang-rt-$(clang -dumpversion | cut -d . -f 1)-dev")
  install_missing
}

# Before LLVM 18 the runtimes crash at random where the kernel randomises 32 bits of an address. Fixed addresses
# also let a run of libFuzzer repeat. A container may forbid them, and then `check_runtime` has the last word.
restart_with_fixed_addresses() {
  local personality=0
  [[ ! -r /proc/self/personality ]] || personality=$(</proc/self/personality)
  if ((!(16#$personality & 0x40000))) && [[ -z ${SANITIZE_RESTARTED:-} ]] && setarch -R true 2>/dev/null; then
    SANITIZE_RESTARTED=1 exec setarch -R "$BASH" "$0" "$@"
  fi
}

# check_runtime SANITIZER: that it starts every time, and that LeakSanitizer may stop the threads.
check_runtime() {
  local probe=$scratch/probe attempt output
  clang -fsanitize="$1" -o "$probe" -xc - <<<'int main(void) { return 0; }'
  for ((attempt = 0; attempt < 20; attempt++)); do
    output=$(ASAN_OPTIONS='' TSAN_OPTIONS='' timeout 60 "$probe" 2>&1) ||
      fail "-fsanitize=$1 does not work here. It needs ptrace, and either setarch -R or a vm.mmap_rnd_bits of 28.
$output"
  done
}

# build_sanitized FOLDER FLAGS [MAKE_ARGUMENT...]: optimising would cost more time than it saves.
build_sanitized() {
  local folder=$1 flags="-O0 -gline-tables-only -fno-openmp-simd -Wno-bitwise-instead-of-logical $2"
  if [[ -f $folder/flags && $(<"$folder/flags") != "$flags" ]]; then rm -r "$folder"; fi
  locked configure_folder "$folder" CC=clang CFLAGS="$flags" CXX="clang++ $flags"
  echo "$flags" >"$folder/flags"
  locked make_in "$folder" --silent "${@:3}"
}

# write_wrapper PATH WORD...: a script that runs these words, where "$@" stands for its own arguments.
write_wrapper() {
  local word text='#!/bin/sh'$'\n'exec
  for word in "${@:2}"; do
    [[ $word == '$@' ]] && text+=' "$@"' || text+=" ${word@Q}"
  done
  # The time of a compiler's last change is part of the kernel cache's key.
  [[ ! -x $1 || $(<"$1") != "$text" ]] || return 0
  mkdir -p "${1%/*}"
  echo "$text" >"$1"
  chmod +x "$1"
}

# wrap_with_address_runtime PATH PROGRAM [NAME=VALUE...]: the runtime must be a process's first library. A second one
# keeps it out of every shell and compiler that the program starts.
wrap_with_address_runtime() {
  [[ -f $scratch/forget.so ]] || clang -shared -fPIC -o "$scratch/forget.so" -xc - <<'EOF'
#include <stdlib.h>
__attribute__((constructor)) static void forget(void) { unsetenv("LD_PRELOAD"); }
EOF
  write_wrapper "$1" "$(command -v env)" "${@:3}" LD_PRELOAD="$(address_runtime):$scratch/forget.so" "$2" '$@'
}

# Reports go to files, since a test may hide a child's output or expect it to fail. The child may be another user.
collect_reports() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch"
  mkdir -m 1777 "$scratch/reports"
  cp "$root/tests/sanitize/leaks.supp" "$scratch"
  local common
  common="log_path='$scratch/reports/report':log_exe_name=1:allocator_may_return_null=1"
  common+=":external_symbolizer_path='$(command -v llvm-symbolizer)'"
  export ASAN_OPTIONS=$common:detect_leaks=1:detect_stack_use_after_return=1:quarantine_size_mb=64
  export LSAN_OPTIONS="suppressions='$scratch/leaks.supp':print_suppressions=0"
  export UBSAN_OPTIONS=$common:print_stacktrace=1
  export TSAN_OPTIONS="$common:atexit_sleep_ms=0"
}

# Prints the reports so far, and fails if there was one. A refused allocation is only a warning, and so is a
# forked child's note that it lacks its parent's threads.
judge_reports() {
  local report count=0
  for report in "$scratch"/reports/*; do
    [[ -f $report ]] || continue
    if grep -qv -e 'WARNING: [A-Za-z]*Sanitizer failed to allocate' -e 'thread [0-9]* was not suspended' "$report"; then
      echo "---- ${report##*/}"
      head -n 120 "$report"
      ((++count))
    fi
    rm "$report"
  done
  ((count == 0)) || echo "reports from the sanitizers: $count"
  ((count == 0))
}
