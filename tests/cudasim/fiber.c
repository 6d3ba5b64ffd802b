#include "fiber.h"

#include <sys/mman.h>

#ifndef __x86_64__
#error "The CUDA simulator switches stacks in x86-64 assembly."
#endif

enum {
  STACK_BYTES = 640 << 10, /* a thread of a GPU may have 512 KiB */
  GUARD_BYTES = 64 << 10,
  SAVED_REGISTERS = 6,
  STAGGER_BYTES = 320,
  STAGGERS = 64
};

__asm__(".pushsection .text\n"
        ".globl sim_fiber_switch\n"
        ".hidden sim_fiber_switch\n"
        ".type sim_fiber_switch, @function\n"
        "sim_fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".size sim_fiber_switch, . - sim_fiber_switch\n"
        ".popsection\n");

/* The tops are staggered, or they would all compete for the same sets of the cache. */
static sim_span create_stack(void) {
  static size_t created;
  char *memory =
      mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0)
    sim_die("cannot map a stack: %m");
  return (sim_span){(uintptr_t)memory + GUARD_BYTES, STACK_BYTES - created++ % STAGGERS * STAGGER_BYTES};
}

void sim_fiber_reset(sim_fiber *fiber, void (*body)(void)) {
  if (!fiber->stack.start) fiber->stack = create_stack();
  uintptr_t *top = (uintptr_t *)(fiber->stack.start + fiber->stack.bytes);
  top[-1] = 0; /* where a call of `body` would have left its return address */
  top[-2] = (uintptr_t)body;
  fiber->saved = top - 2 - SAVED_REGISTERS;
}
