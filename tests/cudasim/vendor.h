/* What the stand-ins for cuBLAS, cuFFT and cuDNN share. */
#ifndef CUDASIM_VENDOR_H
#define CUDASIM_VENDOR_H

#include "sim.h"

#include <stdint.h>

/* What cuMemAlloc gives, and so what the libraries may assume of a workspace. */
enum { SIM_WORKSPACE_ALIGNMENT = 256 };

/* Reports why a call is refused, and yields `status`. */
#define SIM_REFUSE(call, status, ...) (sim_report((call)->function, __VA_ARGS__), (status))

/* Device memory, from the first byte that a library touches to the last. */
typedef struct sim_span {
  const char *name;
  CUdeviceptr address;
  size_t bytes;
} sim_span;

static inline CUdeviceptr sim_address_of(const void *pointer) { return (CUdeviceptr)(uintptr_t)pointer; }

static inline bool sim_spans_overlap(sim_span a, sim_span b) {
  return a.bytes && b.bytes && a.address < b.address + b.bytes && b.address < a.address + a.bytes;
}

static inline bool sim_check_span(const sim_call *call, sim_span span) {
  return !span.bytes || sim_check_range(call->context, call->function, span.name, span.address, span.bytes);
}

static inline void sim_note_span(const sim_call *call, CUstream stream, sim_span span, bool writes) {
  sim_note_use(call->context, call->function, stream, span.name, span.address, span.bytes, writes);
}

/* As sim_reach, except that an empty span succeeds, with NULL. */
static inline bool sim_reach_span(CUcontext context, const char *function, sim_span span, char **data) {
  *data = span.bytes ? sim_reach(context, function, span.name, span.address, span.bytes) : NULL;
  return *data || !span.bytes;
}

#endif
