/* The steps of attention on rows of one type. attention_steps.c includes this once for each, with REAL the
 * type and TYPED(name) the name with its suffix.
 * Loops over lanes are written for the compiler to vectorise. */

/* Applies causality and the mask, and gives the end of the last group of lanes that may hold a weight. */
MF_FN int64_t TYPED(mask_row)(const mf_scores *s, int64_t query, REAL *restrict row) {
  int64_t visible = mf_larger(0, mf_smaller(s->visible + query, s->keys)), step = s->mask_column;
  if (s->mask.data && s->mask_is_bool) {
    const mf_u8 *restrict keeps = MF_ROW_OF(const mf_u8, s->mask, 0, query);
    for (int64_t i = 0; i < visible; i++) row[i] = TYPED(mf_choose)(keeps[i * step], row[i], -INFINITY);
  } else if (s->mask.data) {
    const REAL *restrict bias = MF_ROW_OF(const REAL, s->mask, 0, query);
    for (int64_t i = 0; i < visible; i++) row[i] += bias[i * step];
  }
  int64_t end = mf_divide_up(visible, LANES) * LANES;
  for (int64_t i = visible; i < end; i++) row[i] = -INFINITY;
  for (int64_t i = end; i < s->keys; i++) row[i] = 0;
  return end;
}

/* It passes over a NaN, which reaches the total through its exponential. */
MF_FN REAL TYPED(largest_of)(const REAL *row, int64_t end, REAL before) {
  REAL lanes[LANES];
  EACH_LANE(LANES) lanes[l] = before;
  for (int64_t i = 0; i < end; i += LANES)
    EACH_LANE(LANES) lanes[l] = TYPED(mf_at_least)(lanes[l], row[i + l]);
  EACH_LANE(16) lanes[l] = TYPED(mf_at_least)(lanes[l], lanes[l + 16]);
  EACH_LANE(8) lanes[l] = TYPED(mf_at_least)(lanes[l], lanes[l + 8]);
  EACH_LANE(4) lanes[l] = TYPED(mf_at_least)(lanes[l], lanes[l + 4]);
  return TYPED(mf_at_least)(TYPED(mf_at_least)(lanes[0], lanes[2]), TYPED(mf_at_least)(lanes[1], lanes[3]));
}

/* Replaces each score with exp(score - shift), and gives their sum. */
MF_FN REAL TYPED(exponentiate)(REAL *row, int64_t end, REAL shift) {
  REAL lanes[LANES] = {0};
  for (int64_t i = 0; i < end; i++) row[i] = TYPED(mf_exp)(row[i] - shift);
  for (int64_t i = 0; i < end; i += LANES) EACH_LANE(LANES) lanes[l] += row[i + l];
  EACH_LANE(16) lanes[l] += lanes[l + 16];
  EACH_LANE(8) lanes[l] += lanes[l + 8];
  EACH_LANE(4) lanes[l] += lanes[l + 4];
  return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

MF_FN REAL TYPED(shift_for)(REAL largest) { return largest == -INFINITY ? 0 : largest; }

MF_FN void TYPED(weigh)(const mf_scores *s, int64_t query) {
  REAL *row = MF_ROW_OF(REAL, s->weights, 0, query), *output = MF_ROW_OF(REAL, s->output, 0, query);
  REAL *statistics = MF_ROW_OF(REAL, s->statistics, 0, query);
  int64_t end = TYPED(mask_row)(s, query, row);
  REAL before = s->is_first ? -INFINITY : statistics[MF_LARGEST];
  REAL largest = TYPED(largest_of)(row, end, before), shift = TYPED(shift_for)(largest);
  REAL total = TYPED(exponentiate)(row, end, shift);
  if (!s->is_first) {
    REAL decay = TYPED(mf_exp)(before - shift);
    total += statistics[MF_TOTAL] * decay;
    for (int64_t i = 0; i < s->value_width; i++) output[i] *= decay;
  }
  statistics[MF_LARGEST] = largest;
  statistics[MF_TOTAL] = total;
}

MF_FN void TYPED(normalise)(const mf_scores *s, int64_t query) {
  REAL *output = MF_ROW_OF(REAL, s->output, 0, query);
  REAL total = MF_ROW_OF(REAL, s->statistics, 0, query)[MF_TOTAL];
  for (int64_t i = 0; i < s->value_width; i++) output[i] = total == 0 ? 0 : output[i] / total;
}

MF_FN void TYPED(differentiate)(const mf_scores *s, int64_t query) {
  REAL *restrict row = MF_ROW_OF(REAL, s->weights, 0, query);
  const REAL *statistics = MF_ROW_OF(const REAL, s->statistics, 0, query);
  REAL shift = TYPED(shift_for)(statistics[MF_LARGEST]);
  REAL share = statistics[MF_TOTAL] == 0 ? 0 : 1 / statistics[MF_TOTAL];
  int64_t end = TYPED(mask_row)(s, query, row);
  for (int64_t i = 0; i < end; i++) row[i] = TYPED(mf_exp)(row[i] - shift) * share;
  if (!s->slopes.data) return;
  REAL *restrict slopes = MF_ROW_OF(REAL, s->slopes, 0, query);
  REAL overlap = *MF_ROW_OF(const REAL, s->overlap, 0, query);
  for (int64_t i = 0; i < s->keys; i++) slopes[i] = row[i] * (slopes[i] - overlap);
}

MF_FN void TYPED(collect)(const mf_scores *s, int64_t query) {
  REAL *restrict sums = MF_ROW_OF(REAL, s->mask_gradient, 0, query);
  const REAL *restrict slopes = MF_ROW_OF(const REAL, s->slopes, 0, query);
  for (int64_t i = 0; i < s->keys; i++) sums[i] += slopes[i];
}

MF_FN void TYPED(run_step)(mf_attention_step step, const mf_scores *s) {
  for (int64_t query = 0; query < s->queries; query++) {
    switch (step) {
    case MF_STEP_WEIGH: TYPED(weigh)(s, query); break;
    case MF_STEP_NORMALISE: TYPED(normalise)(s, query); break;
    case MF_STEP_DIFFERENTIATE: TYPED(differentiate)(s, query); break;
    default: TYPED(collect)(s, query); break;
    }
  }
}
