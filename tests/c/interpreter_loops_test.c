/* The interpreter's loops for a processor without AVX2, which no spec reaches on one that has it. */
#include "check.h"
#include "interpreter/loops.h"

enum { COUNT = 512, ROOM = COUNT + 64, ROUNDS = 4 };

static const mf_lane_loops *const baseline = &mf_baseline_loops;
static uint64_t operands[3][ROOM], results[2][ROOM];

static uint64_t next_bits(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state ^ state >> 29;
}

/* Any bits in even rounds, and numbers near 1 in odd ones. */
static void draw(mf_dtype dtype, int round) {
  for (int i = 0; i < 3 * ROOM; i++) {
    uint64_t *word = &operands[i / ROOM][i % ROOM];
    double number = (double)(int64_t)next_bits() * 0x1p-61;
    const float pair[2] = {(float)number, (float)(1 - number)};
    *word = next_bits() & (dtype == MF_BOOL ? 0x100000001U : UINT64_MAX);
    if (round % 2 && mf_is_float(dtype)) memcpy(word, dtype == MF_F32 ? (void *)pair : &number, sizeof *word);
  }
}

/* A NaN matches any other. */
static bool results_match(mf_dtype dtype) {
  for (size_t i = 0; i < 2 * (size_t)ROOM; i++) {
    float narrow[2];
    double wide[2];
    for (int r = 0; r < 2; r++) {
      memcpy(&narrow[r], (char *)results[r] + i * sizeof(float), sizeof(float));
      memcpy(&wide[r], &results[r][i / 2], sizeof(double));
    }
    if (dtype == MF_F32 && isnan(narrow[0]) && isnan(narrow[1])) continue;
    if (dtype == MF_F64 && isnan(wide[0]) && isnan(wide[1])) continue;
    if (memcmp((char *)results[0] + i * 4, (char *)results[1] + i * 4, 4) != 0) return false;
  }
  return true;
}

static bool loops_agree(mf_lane_loop *first, mf_lane_loop *second, mf_dtype from, mf_dtype to) {
  bool agree = first && second;
  for (int round = 0; agree && round < ROUNDS; round++) {
    draw(from, round);
    memset(results, 0, sizeof results);
    first(results[0], operands[0], operands[1], operands[2], COUNT, 7 - round / 2);
    second(results[1], operands[0], operands[1], operands[2], COUNT, 7 - round / 2);
    agree = results_match(to);
  }
  return agree;
}

static void every_primitive_has_a_loop_with_the_same_bits(void) {
  for (mf_primitive op = MF_P_NONE + 1; op < MF_PRIMITIVE_COUNT; op++) {
    for (mf_dtype dtype = MF_BOOL; dtype <= MF_F64; dtype++) {
      if (mf_is_half(dtype) || !mf_primitive_accepts(op, dtype) || (op == MF_P_PHILOX && dtype != MF_U64))
        continue;
      if (!CHECK(loops_agree(baseline->compute[op][dtype], mf_fastest_loops()->compute[op][dtype], dtype,
                             dtype)))
        printf("  %s of %s\n", mf_primitives[op].name, mf_dtype_name(dtype));
    }
  }
}

static void every_cast_has_a_loop_with_the_same_bits(void) {
  const mf_lane_loops *fastest = mf_fastest_loops();
  for (mf_dtype to = MF_BOOL; to <= MF_F64; to++) {
    for (mf_dtype from = MF_U8; from <= MF_F64; from++) {
      if (mf_is_half(to) || mf_is_half(from)) continue;
      if (!CHECK(loops_agree(baseline->cast[to][from], fastest->cast[to][from], from, to)))
        printf("  %s from %s\n", mf_dtype_name(to), mf_dtype_name(from));
    }
  }
  for (int half = 0; half < 2; half++) {
    CHECK(loops_agree(baseline->widen[half], fastest->widen[half], MF_U16, MF_F32));
    CHECK(loops_agree(baseline->narrow[half], fastest->narrow[half], MF_F32, MF_U16));
    CHECK(loops_agree(baseline->snap[half], fastest->snap[half], MF_F32, MF_F32));
  }
  CHECK(loops_agree(baseline->round_to_odd, fastest->round_to_odd, MF_F64, MF_F32));
}

static void floats_are_paired_and_reduced_in_the_same_order(void) {
  const mf_lane_loops *tables[2] = {baseline, mf_fastest_loops()};
  for (mf_dtype dtype = MF_F32; dtype <= MF_F64; dtype++) {
    for (int i = 0; i < MF_LINK_SUB_FROM * MF_LINKS; i++)
      CHECK(loops_agree(tables[0]->pair[dtype - MF_F32][i / MF_LINKS][i % MF_LINKS],
                        tables[1]->pair[dtype - MF_F32][i / MF_LINKS][i % MF_LINKS], dtype, dtype));
    for (int reducer = 0; reducer < MF_REDUCERS; reducer++) {
      draw(dtype, 1);
      memset(results, 0, sizeof results);
      for (int t = 0; t < 2; t++) {
        const mf_reduction_loops *loops = &tables[t]->reduce[reducer][dtype];
        loops->start(results[t], COUNT);
        loops->accumulate(results[t], operands[0], COUNT - 3);
        loops->fold(results[t], operands[1], COUNT - 5);
      }
      CHECK(results_match(MF_U64));
    }
  }
}

int main(void) {
  RUN(every_primitive_has_a_loop_with_the_same_bits);
  RUN(every_cast_has_a_loop_with_the_same_bits);
  RUN(floats_are_paired_and_reduced_in_the_same_order);
  return check_finish();
}
