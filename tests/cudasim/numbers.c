#include "numbers.h"

#include <math.h>
#include <stdint.h>

typedef struct format {
  int digits, least_exponent, greatest_exponent; /* of normal numbers, as frexp counts */
} format;

static const format formats[] = {[SIM_EXACT] = {24, -125, 128},
                                 [SIM_TO_TF32] = {11, -125, 128},
                                 [SIM_TO_F16] = {11, -13, 16},
                                 [SIM_TO_BF16] = {8, -125, 128}};

float sim_round_to(sim_rounding rounding, float value) {
  if (rounding == SIM_EXACT || !isfinite(value)) return value;
  format to = formats[rounding];
  int exponent;
  (void)frexpf(value, &exponent);
  int last_place = (exponent < to.least_exponent ? to.least_exponent : exponent) - to.digits;
  double rounded = ldexp(nearbyint(ldexp(value, -last_place)), last_place);
  return fabs(rounded) < ldexp(1, to.greatest_exponent) ? (float)rounded : copysignf(INFINITY, value);
}

static float widen_f16(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? (fraction ? NAN : INFINITY)
               : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                              : ldexpf((float)fraction, -24);
  return bits >> 15 ? -size : size;
}

static uint16_t narrow_f16(float value) {
  float size = fabsf(sim_round_to(SIM_TO_F16, value));
  int sign = signbit(value) ? 0x8000 : 0;
  if (!isfinite(size)) return isnan(size) ? 0x7fff : sign | 0x7c00;
  int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
  return sign | (((exponent + 14) << 10) + (int)ldexpf(size, 10 - exponent));
}

typedef union single {
  float value;
  uint32_t bits;
} single;

float sim_load(cudaDataType type, const void *data, size_t index) {
  if (type == CUDA_R_16F) return widen_f16(((const uint16_t *)data)[index]);
  if (type == CUDA_R_16BF) return (single){.bits = (uint32_t)((const uint16_t *)data)[index] << 16}.value;
  return ((const float *)data)[index];
}

void sim_store(cudaDataType type, void *data, size_t index, float value) {
  if (type == CUDA_R_16F)
    ((uint16_t *)data)[index] = narrow_f16(value);
  else if (type == CUDA_R_16BF)
    ((uint16_t *)data)[index] = isnan(value) ? 0x7fff : (single){sim_round_to(SIM_TO_BF16, value)}.bits >> 16;
  else
    ((float *)data)[index] = value;
}
