/* What g++'s instrumentation calls before each of a kernel's accesses, in place of the sanitizers' libraries.
 */
#include "kernel.h"
#include "traffic.h"

static bool is_in(sim_span span, uintptr_t address, size_t bytes) {
  return sim_is_within(address, bytes, span.start, span.bytes);
}

static bool is_shared(uintptr_t address, size_t bytes) {
  return is_in(sim_running.static_shared, address, bytes) ||
         is_in(sim_running.dynamic_shared, address, bytes);
}

int cudasim_is_shared(const void *address) { return is_shared((uintptr_t)address, 1); }

void cudasim_trap(void) { sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED, "it called __trap"); }

static const char *explain(uintptr_t address, size_t bytes) {
  const sim_allocation *near = sim_arena_find(address);
  if (!near) return "is in no allocation, and outside shared and local memory";
  if (sim_is_device_address(address))
    return "is through a pointer that was not passed as one, which is not simulated";
  uintptr_t known_as = address - near->data + sim_address_of(near);
  const char *problem = sim_range_problem(sim_running.function->module->context, known_as, bytes, true);
  return problem ? problem : "is in an allocation that no argument points at";
}

__attribute__((noinline)) static void check_elsewhere(uintptr_t address, size_t bytes, bool is_store) {
  CUmodule module = sim_running.function->module;
  if (is_shared(address, bytes) || is_in(is_store ? module->variables : module->constants, address, bytes))
    return;
  sim_kernel_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a %s of %zu bytes %s", is_store ? "store" : "load", bytes,
                   explain(address, bytes));
}

/* Being inlined, it sees where in the kernel the access is. */
__attribute__((always_inline)) static inline void check(uintptr_t address, size_t bytes, bool is_store) {
  if (is_in(sim_running.stack, address, bytes)) return;
  uintptr_t offset = address - sim_arena.data_view;
  if (sim_counted && (offset < SIM_ARENA_BYTES || is_shared(address, bytes)))
    sim_traffic_note((uintptr_t)__builtin_return_address(0), address, bytes, is_store,
                     offset >= SIM_ARENA_BYTES);
  if (offset < SIM_ARENA_BYTES) {
    const sim_allocation *owner = &sim_arena.allocations[sim_arena.owners[offset >> SIM_GRANULE_BITS]];
    if (owner->launch == sim_running.launch && sim_is_within(address, bytes, owner->data, owner->bytes))
      return;
  }
  check_elsewhere(address, bytes, is_store);
}

/* The compiler chooses these names. */
// NOLINTBEGIN(bugprone-reserved-identifier)
#pragma GCC visibility push(default)

#define ACCESSES_OF(bytes)                                                               \
  void __asan_load##bytes##_noabort(uintptr_t address) { check(address, bytes, false); } \
  void __asan_store##bytes##_noabort(uintptr_t address) { check(address, bytes, true); }
ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)

void __asan_loadN_noabort(uintptr_t address, size_t bytes) { check(address, bytes, false); }
void __asan_storeN_noabort(uintptr_t address, size_t bytes) { check(address, bytes, true); }
/* It would clear the marks on the stack, which has none. */
void __asan_handle_no_return(void) {}

typedef struct source_place {
  const char *file;
  unsigned line, column;
} source_place;

typedef struct misalignment {
  source_place place;
  const void *type;
  unsigned char alignment_bits;
} misalignment;

void __ubsan_handle_type_mismatch_v1_abort(const misalignment *found, uintptr_t address) {
  unsigned alignment = 1U << found->alignment_bits;
  sim_kernel_fault(CUDA_ERROR_MISALIGNED_ADDRESS,
                   "misaligned access at line %u: %u bytes past a multiple of %u", found->place.line,
                   (unsigned)(address % alignment), alignment);
}

/* Hardware would go on with an unspecified value. */
void __ubsan_handle_divrem_overflow_abort(const source_place *place) {
  sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED, "integer division by zero at line %u", place->line);
}

#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)
