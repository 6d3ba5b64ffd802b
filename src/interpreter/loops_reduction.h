/* Part of loop_table.h: reductions, which combine their terms in the order that codegen/render_c.c does. */

// clang-format off

/* X(primitive, its name, identity, the totals' name and type, dtype, its name, types of a value and an element) */
#define REDUCERS(X, D, T, V, S, WIDE_T, WIDE_V) \
  X(ADD, add, (V)-0.0f, WIDE_T, WIDE_V, D, T, V, S) X(MUL, mul, 1, WIDE_T, WIDE_V, D, T, V, S) \
  X(MIN, min, mf_highest_##T(), T, V, D, T, V, S) X(MAX, max, mf_lowest_##T(), T, V, D, T, V, S)
#define INTEGER_REDUCERS(X, D, T, V) REDUCERS(X, D, T, V, V, T, V)
#define FLOAT_REDUCERS(X, D, T, V) REDUCERS(X, D, T, V, V, f64, mf_f64)

#define EACH_REDUCTION(X) \
  REDUCERS(X, MF_BOOL, bool, mf_boolean, mf_u8, bool, mf_boolean) \
  EACH_INTEGER(INTEGER_REDUCERS, X) EACH_FLOAT(FLOAT_REDUCERS, X)

#define DEFINE_REDUCTION(P, NAME, IDENTITY, TOTAL_T, TOTAL_V, D, T, V, S) \
  inline __attribute__((always_inline)) MF_BLOCK_REDUCTION(block_##NAME##_##T, V, mf_##NAME##_##T, IDENTITY) \
  MF_LOOP void start_##NAME##_##T(void *totals, int count) { \
    for (int k = 0; k < count; k++) ((TOTAL_V *)totals)[k] = IDENTITY; \
  } \
  MF_LOOP void fold_##NAME##_##T(void *total, void *terms, int count) { \
    *(TOTAL_V *)total = mf_##NAME##_##TOTAL_T(*(TOTAL_V *)total, block_##NAME##_##T(terms, count)); \
  } \
  MF_LOOP void accumulate_##NAME##_##T(void *totals, const void *terms, int count) { \
    TOTAL_V *to = totals; \
    const V *from = terms; \
    _Pragma("omp simd") for (int k = 0; k < count; k++) to[k] = mf_##NAME##_##TOTAL_T(to[k], from[k]); \
  } \
  MF_LOOP void scatter_##NAME##_##T(void *buffer, const void *indices, const void *values, int count) { \
    S *to = buffer; \
    const mf_index *at = indices; \
    for (int k = 0; k < count; k++) to[at[k]] = (S)mf_##NAME##_##T(to[at[k]], ((const S *)values)[k]); \
  }

#define REDUCTION_ENTRY(P, NAME, IDENTITY, TOTAL_T, TOTAL_V, D, T, V, S) \
  [MF_REDUCER_##P][D] = {start_##NAME##_##T, fold_##NAME##_##T, accumulate_##NAME##_##T, scatter_##NAME##_##T},

EACH_REDUCTION(DEFINE_REDUCTION)

MF_LOOP void collect(void *subtotals, const void *terms, int count) {
  _Pragma("omp simd") for (int k = 0; k < count; k++) ((mf_f32 *)subtotals)[k] += ((const mf_f32 *)terms)[k];
}

MF_LOOP void add_subtotals(void *totals, void *subtotals, int count) {
  MF_ADD_SUBTOTALS((mf_f64 *)totals, (mf_f32 *)subtotals, count);
}

// clang-format on
