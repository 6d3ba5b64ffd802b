// Writing a large result past the cache. Follows cpu.h.
//
// An ordinary store first reads its line from memory. A stream collects what a kernel writes to one buffer,
// and sends out whole lines with stores that do not.
#ifndef MF_KERNELS_CPU_STREAMS_H
#define MF_KERNELS_CPU_STREAMS_H

enum { MF_LINE = 64, MF_STREAM_BATCH = 512, MF_STREAM_RUN = 2048 };

typedef struct mf_stream {
  char bytes[MF_STREAM_BATCH + MF_STREAM_RUN] __attribute__((aligned(MF_LINE)));
  mf_u64 line;       // the address where bytes[0] belongs, which may be before the buffer, or 0
  mf_index from, to; // the bytes that are waiting
} mf_stream;

#ifdef __x86_64__
#ifdef __AVX__
typedef mf_f32 mf_line_part __attribute__((vector_size(MF_VECTOR_BYTES)));
#define MF_STORE_PAST_CACHE(to, part) __asm__("vmovntps %1, %0" : "=m"(*(to)) : "x"(part))
#else
typedef mf_f32 mf_line_part __attribute__((vector_size(16)));
#define MF_STORE_PAST_CACHE(to, part) __asm__("movntps %1, %0" : "=m"(*(to)) : "x"(part))
#endif
#define MF_ORDER_STORES() __asm__ volatile("sfence" : : : "memory")
#else
typedef mf_f32 mf_line_part __attribute__((vector_size(16)));
#define MF_STORE_PAST_CACHE(to, part) (*(to) = (part))
#define MF_ORDER_STORES()
#endif

// Sends out the whole lines, and what comes before them.
static __attribute__((noinline)) void mf_stream_drain(mf_stream *s) {
  const mf_index first = s->from ? MF_LINE : 0, end = s->to & -MF_LINE;
  if (end == 0) return;
  char *const line = (char *)s->line;
  if (s->from) __builtin_memcpy(line + s->from, s->bytes + s->from, first - s->from);
  for (mf_index at = first; at < end; at += MF_LINE) {
    _Pragma("GCC unroll 4") for (unsigned part = 0; part < MF_LINE / sizeof(mf_line_part); part++)
        MF_STORE_PAST_CACHE((mf_line_part *)(line + at) + part, ((mf_line_part *)(s->bytes + at))[part]);
  }
  if (s->to > end) __builtin_memcpy(s->bytes, s->bytes + end, MF_LINE);
  s->line += end, s->from = 0, s->to -= end;
}

// Sends out everything, and goes on at `target`.
static __attribute__((noinline)) void mf_stream_move(mf_stream *s, mf_u64 target) {
  mf_stream_drain(s);
  if (s->to > s->from) __builtin_memcpy((char *)s->line + s->from, s->bytes + s->from, s->to - s->from);
  s->from = s->to = (mf_index)(target % MF_LINE);
  s->line = target - s->to;
}

MF_FN void mf_stream_begin(mf_stream *s) { s->line = 0, s->from = s->to = 0; }

// Where to write up to MF_STREAM_RUN bytes that belong at `target`.
MF_FN void *mf_stream_room(mf_stream *s, void *target) {
  if ((mf_u64)target != s->line + s->to) mf_stream_move(s, (mf_u64)target);
  return s->bytes + s->to;
}

MF_FN void mf_stream_wrote(mf_stream *s, mf_index bytes) {
  if ((s->to += bytes) >= MF_STREAM_BATCH) mf_stream_drain(s);
}

MF_FN void mf_stream_end(mf_stream *s) {
  mf_stream_move(s, 0);
  MF_ORDER_STORES();
}

#endif
