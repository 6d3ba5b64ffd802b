/* For libraries that end the process, or spin for ever, when they cannot allocate. */
#ifndef MF_CORE_ROOM_H
#define MF_CORE_ROOM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

/* Whether the C heap could now grow by this much. Nothing is reserved, so another thread may yet take it. */
static inline bool mf_host_has_room(size_t bytes) {
  enum { HEAP_STEP = 1 << 20 };
  void *trial = mmap(NULL, bytes + HEAP_STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes + HEAP_STEP) == 0;
}

#endif
