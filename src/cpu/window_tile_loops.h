/* Defines TILES, an mf_tile_functions, and then undefines what differs between dtypes. The includer gives
 * TARGET, ROWS, NAMED(name), REAL, VECTOR, an instruction's SUFFIX, VECTOR_OP(name) for an intrinsic, and
 * LOAD_FIRST and STORE_FIRST, which touch only the first `count` lanes. */
#ifndef MF_CPU_WINDOW_TILE_LOOPS_H
#define MF_CPU_WINDOW_TILE_LOOPS_H

enum { CACHE_LINE = 64, UNROLLED_TAPS = 4 };

static inline void prefetch_a_line(mf_prefetch *p) {
  if (p->runs == 0) return;
  __builtin_prefetch(p->run + p->done, 0, 2);
  p->done += CACHE_LINE;
  if (p->done < p->run_bytes) return;
  p->done = 0;
  p->run += p->pitch;
  p->runs--;
}

/* Hides an offset from the compiler, which would otherwise step a pointer for each row. */
#define HIDE(offset) __asm__("" : "+r"(offset))
#define PANEL_BYTES (2 * (int64_t)sizeof(VECTOR))
#define LANES ((int64_t)(sizeof(VECTOR) / sizeof(REAL)))
#define EACH(index, count) _Pragma("GCC unroll 8") for (int(index) = 0; (index) < (count); (index)++)
#define INLINED __attribute__((always_inline)) TARGET static inline

#endif

/* A panel is two whole vectors wide, and what is left after the panels goes a vector at a time. */
INLINED VECTOR NAMED(load)(const char *from, int vectors, int64_t lanes) {
  return vectors == 2 ? VECTOR_OP(loadu)((const REAL *)from) : LOAD_FIRST((const REAL *)from, lanes);
}

/* `rows`, `vectors` and `by_lanes` are constants once these are inlined. */
INLINED void NAMED(add_tap)(VECTOR (*sums)[2], const char *const *sources, int64_t offset, const char *tap,
                            int64_t lanes, int rows, int vectors, bool by_lanes) {
  VECTOR factors[2];
  EACH(v, vectors) factors[v] = NAMED(load)(tap + v * sizeof(VECTOR), vectors, by_lanes ? lanes : LANES);
  EACH(row, rows) EACH(v, vectors) {
    const char *source = sources[row] + offset;
    VECTOR value = by_lanes ? NAMED(load)(source + v * sizeof(VECTOR), vectors, lanes)
                            : VECTOR_OP(set1)(*(const REAL *)source);
    /* Left to itself, the compiler moves the sums between registers until they no longer fit. */
    __asm__ volatile("vfmadd231" SUFFIX " %2, %1, %0" : "+v"(sums[row][v]) : "v"(value), "v"(factors[v]));
  }
}

INLINED void NAMED(multiply_columns)(mf_window_tile *tile, const char *weights, int64_t column, int64_t lanes,
                                     int rows, int vectors, bool by_lanes) {
  const mf_tap_loop *outer = &tile->loops[0], *middle = &tile->loops[1], inner = tile->loops[2];
  const int64_t start = column * (int64_t)sizeof(REAL);
  const bool is_dense = !by_lanes && inner.source_step == sizeof(REAL) && inner.weight_step == PANEL_BYTES;
  VECTOR sums[ROWS][2];
  const char *sources[ROWS];
  EACH(row, rows) {
    sources[row] = tile->sources[row];
    sums[row][0] = sums[row][1] = VECTOR_OP(setzero)();
  }
  for (int64_t byte = start; byte < start + vectors * (int64_t)sizeof(VECTOR); byte += CACHE_LINE) {
    EACH(row, rows) __builtin_prefetch(tile->targets[row] + byte + tile->target_ahead);
    for (int64_t i = 0; i < tile->looks_ahead; i++)
      EACH(row, rows) __builtin_prefetch(sources[row] + byte + tile->sources_ahead[i]);
  }
  for (int64_t i = 0; i < outer->count; i++)
    for (int64_t j = 0; j < middle->count; j++) {
      int64_t offset = i * outer->source_step + j * middle->source_step + (by_lanes ? start : 0);
      const char *tap = weights + i * outer->weight_step + j * middle->weight_step;
      int64_t left = inner.count;
      if (is_dense)
        for (; left >= UNROLLED_TAPS; left -= UNROLLED_TAPS) {
          HIDE(offset);
          prefetch_a_line(&tile->next_weights);
          EACH(k, UNROLLED_TAPS) {
            NAMED(add_tap)
            (sums, sources, offset + k * (int64_t)sizeof(REAL), tap + k * PANEL_BYTES, lanes, rows, vectors,
             by_lanes);
          }
          offset += UNROLLED_TAPS * (int64_t)sizeof(REAL);
          tap += UNROLLED_TAPS * PANEL_BYTES;
        }
      for (; left > 0; left--, offset += inner.source_step, tap += inner.weight_step) {
        HIDE(offset);
        if (!by_lanes && left % UNROLLED_TAPS == 0) prefetch_a_line(&tile->next_weights);
        NAMED(add_tap)(sums, sources, offset, tap, lanes, rows, vectors, by_lanes);
      }
    }
  const bool adds = tile->adds;
  const int64_t used = tile->rows;
  EACH(row, rows) if (row < used) {
    char *target = tile->targets[row] + start;
    EACH(v, vectors) {
      REAL *place = (REAL *)target + v * LANES;
      VECTOR sum = sums[row][v];
      if (adds) sum += NAMED(load)((char *)place, vectors, lanes);
      if (lanes == LANES)
        VECTOR_OP(storeu)(place, sum);
      else
        STORE_FIRST(place, lanes, sum);
    }
  }
}

INLINED void NAMED(multiply_rows)(mf_window_tile *tile, int rows, bool by_lanes) {
  const char *weights = tile->weights;
  int64_t column = 0;
  for (; column + 2 * LANES <= tile->columns; column += 2 * LANES, weights += tile->panel_step)
    NAMED(multiply_columns)(tile, weights, column, LANES, rows, 2, by_lanes);
  for (; column < tile->columns; column += LANES, weights += sizeof(VECTOR)) NAMED(multiply_columns)
  (tile, weights, column, mf_smaller(tile->columns - column, LANES), rows, 1, by_lanes);
}

/* Fewer than four rows would take as long, waiting for their own sums. */
INLINED void NAMED(multiply_tile)(mf_window_tile *tile, bool by_lanes) {
  enum { FEWEST = 4, BETWEEN = (FEWEST + ROWS) / 2 };
  if (tile->rows > BETWEEN)
    NAMED(multiply_rows)(tile, ROWS, by_lanes);
  else if (tile->rows > FEWEST)
    NAMED(multiply_rows)(tile, BETWEEN, by_lanes);
  else
    NAMED(multiply_rows)(tile, FEWEST, by_lanes);
}

TARGET static void NAMED(multiply)(mf_window_tile *tile) { NAMED(multiply_tile)(tile, false); }
TARGET static void NAMED(multiply_lanes)(mf_window_tile *tile) { NAMED(multiply_tile)(tile, true); }

/* The last vector is filled out with zeros. */
TARGET static void NAMED(pack)(const char *weights, int64_t count, int64_t tap_step, int64_t columns,
                               int64_t column_step, char *panels, int64_t panel_step) {
  int64_t copied = column_step == sizeof(REAL) ? columns - columns % (2 * LANES) : 0;
  for (int64_t k = 0; copied && k < count; k++) {
    const REAL *from = (const REAL *)(weights + k * tap_step);
    char *to = panels + k * 2 * sizeof(VECTOR);
    for (int64_t column = 0; column < copied; column += 2 * LANES, to += panel_step)
      EACH(v, 2)((VECTOR *)to)[v] = VECTOR_OP(loadu)(from + column + v * LANES);
  }
  for (int64_t column = copied; column < columns; column += LANES) {
    VECTOR *to = (VECTOR *)(panels + column / (2 * LANES) * panel_step) + column / LANES % 2;
    const char *from = weights + column * column_step;
    int64_t lanes = mf_smaller(columns - column, LANES);
    for (int64_t k = 0; k < count; k++, from += tap_step, to += 2) {
      if (column_step == sizeof(REAL)) {
        *to = LOAD_FIRST((const REAL *)from, lanes);
      } else {
        VECTOR gathered = VECTOR_OP(setzero)();
        _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) if (lane < lanes) gathered[lane] =
            *(const REAL *)(from + lane * column_step);
        *to = gathered;
      }
    }
  }
}

const mf_tile_functions TILES = {ROWS, 2 * sizeof(VECTOR), NAMED(multiply), NAMED(multiply_lanes),
                                 NAMED(pack)};

#undef TILES
#undef NAMED
#undef REAL
#undef SUFFIX
#undef VECTOR
#undef VECTOR_OP
#undef LOAD_FIRST
#undef STORE_FIRST
