/* Defines one mf_tile_functions, TILES, and then undefines what differs between dtypes. The includer
 * gives TARGET, ROWS, NAMED(name), REAL, VECTOR, VECTOR_OP(name) for an intrinsic, and LOAD_FIRST and
 * STORE_FIRST, which touch only the first `count` lanes. */

#define LANES ((int64_t)(sizeof(VECTOR) / sizeof(REAL)))
#define EACH(index, count) _Pragma("GCC unroll 8") for (int index = 0; (index) < (count); (index)++)
#define INLINED __attribute__((always_inline)) TARGET static inline

/* A panel is two whole vectors wide, and what is left after the panels goes a vector at a time. */
INLINED VECTOR NAMED(load)(const char *from, int vectors, int64_t lanes) {
  return vectors == 2 ? VECTOR_OP(loadu)((const REAL *)from) : LOAD_FIRST((const REAL *)from, lanes);
}

/* `rows`, `vectors` and `by_lanes` are constants once this is inlined. */
INLINED void NAMED(multiply_columns)(const mf_window_tile *tile, const char *weights, int64_t column,
                                     int64_t lanes, int rows, int vectors, bool by_lanes) {
  const mf_tap_loop *outer = &tile->loops[0], *middle = &tile->loops[1], inner = tile->loops[2];
  const int64_t start = column * (int64_t)sizeof(REAL);
  VECTOR sums[ROWS][2];
  const char *sources[ROWS];
  EACH(row, rows) {
    sources[row] = tile->sources[row];
    sums[row][0] = sums[row][1] = VECTOR_OP(setzero)();
  }
  for (int64_t i = 0; i < outer->count; i++)
    for (int64_t j = 0; j < middle->count; j++) {
      int64_t offset = i * outer->source_step + j * middle->source_step + (by_lanes ? start : 0);
      const char *tap = weights + i * outer->weight_step + j * middle->weight_step;
      for (int64_t k = inner.count; k > 0; k--, offset += inner.source_step, tap += inner.weight_step) {
        __asm__("" : "+r"(offset)); /* or the compiler steps a pointer for each row */
        VECTOR factors[2];
        EACH(v, vectors)
        factors[v] = NAMED(load)(tap + v * sizeof(VECTOR), vectors, by_lanes ? lanes : LANES);
        EACH(row, rows) EACH(v, vectors) {
          const char *source = sources[row] + offset;
          VECTOR value = by_lanes ? NAMED(load)(source + v * sizeof(VECTOR), vectors, lanes)
                                  : VECTOR_OP(set1)(*(const REAL *)source);
          sums[row][v] = VECTOR_OP(fmadd)(value, factors[v], sums[row][v]);
        }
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

INLINED void NAMED(multiply_rows)(const mf_window_tile *tile, int rows, bool by_lanes) {
  const char *weights = tile->weights;
  int64_t column = 0;
  for (; column + 2 * LANES <= tile->columns; column += 2 * LANES, weights += tile->panel_step)
    NAMED(multiply_columns)(tile, weights, column, LANES, rows, 2, by_lanes);
  for (; column < tile->columns; column += LANES, weights += sizeof(VECTOR))
    NAMED(multiply_columns)
    (tile, weights, column, mf_smaller(tile->columns - column, LANES), rows, 1, by_lanes);
}

/* Fewer than four rows would take as long, waiting for their own sums. */
INLINED void NAMED(multiply_tile)(const mf_window_tile *tile, bool by_lanes) {
  enum { FEWEST = 4, BETWEEN = (FEWEST + ROWS) / 2 };
  if (tile->rows > BETWEEN)
    NAMED(multiply_rows)(tile, ROWS, by_lanes);
  else if (tile->rows > FEWEST)
    NAMED(multiply_rows)(tile, BETWEEN, by_lanes);
  else
    NAMED(multiply_rows)(tile, FEWEST, by_lanes);
}

TARGET static void NAMED(multiply)(const mf_window_tile *tile) { NAMED(multiply_tile)(tile, false); }
TARGET static void NAMED(multiply_lanes)(const mf_window_tile *tile) { NAMED(multiply_tile)(tile, true); }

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
#undef VECTOR
#undef VECTOR_OP
#undef LOAD_FIRST
#undef STORE_FIRST
