#include "core/element.h"

#include <string.h>

/* The host rounds halves with the code that kernels use. */
#include "../kernels/base.h"
#include "../kernels/half.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "narrow values are read from a word's low bytes");

mf_dtype mf_widest_dtype(mf_dtype dtype) {
  if (mf_is_integer(dtype)) return mf_is_signed(dtype) ? MF_I64 : MF_U64;
  if (dtype == MF_BOOL) return MF_BOOL;
  return mf_is_complex(dtype) ? MF_C128 : MF_F64;
}

static double load_float(const void *data, mf_dtype dtype, int64_t index) {
  switch (dtype) {
  case MF_F16: return mf_widen_f16(((const uint16_t *)data)[index]);
  case MF_BF16: return mf_widen_bf16(((const uint16_t *)data)[index]);
  case MF_F32: return ((const float *)data)[index];
  default: return ((const double *)data)[index];
  }
}

mf_element mf_element_load(const void *data, mf_dtype dtype, int64_t index) {
  mf_element element = {mf_widest_dtype(dtype), .parts = {0, 0}};
  if (mf_is_complex(dtype)) {
    for (int part = 0; part < 2; part++)
      element.parts[part] = load_float(data, mf_real_dtype(dtype), 2 * index + part);
  } else if (mf_is_float(dtype)) {
    element.parts[0] = load_float(data, dtype, index);
  } else {
    size_t size = mf_dtype_size(dtype), spare_bits = 64 - 8 * size;
    memcpy(&element.natural, (const char *)data + (size_t)index * size, size);
    if (mf_is_signed(dtype)) element.integer = (int64_t)(element.natural << spare_bits) >> spare_bits;
    if (dtype == MF_BOOL) element.integer = element.integer != 0;
  }
  return element;
}

double mf_element_number(const mf_element *element) {
  if (element->dtype >= MF_F64) return element->parts[0];
  return element->dtype == MF_U64 ? (double)element->natural : (double)element->integer;
}

bool mf_element_fits(const mf_element *element, mf_dtype dtype) {
  if (element->dtype == MF_C128) return mf_is_complex(dtype);
  if (!mf_is_integer(dtype)) return true;
  uint64_t max = mf_integer_max(dtype);
  if (element->dtype == MF_F64) {
    uint64_t half_of_end = max / 2 + 1;
    double value = element->parts[0];
    return value >= (double)mf_integer_min(dtype) && value < 2 * (double)half_of_end &&
           value == mf_trunc_f64(value);
  }
  if (element->dtype == MF_I64 && element->integer < 0) return element->integer >= mf_integer_min(dtype);
  return element->natural <= max;
}

static void store_float(double value, void *data, mf_dtype dtype, int64_t index) {
  switch (dtype) {
  case MF_F16: ((uint16_t *)data)[index] = mf_narrow_f16(mf_odd_f32(value)); break;
  case MF_BF16: ((uint16_t *)data)[index] = mf_narrow_bf16(mf_odd_f32(value)); break;
  case MF_F32: ((float *)data)[index] = (float)value; break;
  default: ((double *)data)[index] = value;
  }
}

/* The number from which to round to a narrow float. Bits of an integer that a double has no room for leave a
 * mark in its last place, so that two roundings give what one would. */
static double number_to_narrow(const mf_element *element) {
  enum { SPARE_BITS = 0x7ff };
  if (!mf_is_integer(element->dtype) || mf_abs_f64(mf_element_number(element)) < 0x1p53)
    return mf_element_number(element);
  mf_element marked = *element;
  marked.natural = (marked.natural | ((marked.natural & SPARE_BITS) + SPARE_BITS)) & ~(uint64_t)SPARE_BITS;
  return mf_element_number(&marked);
}

void mf_element_store(const mf_element *element, void *data, mf_dtype dtype, int64_t index) {
  double number = mf_real_dtype(dtype) == MF_F64 ? mf_element_number(element) : number_to_narrow(element);
  if (mf_is_float(dtype)) {
    store_float(number, data, dtype, index);
  } else if (mf_is_complex(dtype)) {
    store_float(number, data, mf_real_dtype(dtype), 2 * index);
    store_float(element->dtype == MF_C128 ? element->parts[1] : 0, data, mf_real_dtype(dtype), 2 * index + 1);
  } else {
    uint64_t bits = element->natural;
    if (dtype == MF_BOOL)
      bits = number != 0;
    else if (element->dtype == MF_F64)
      bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    memcpy((char *)data + (size_t)index * mf_dtype_size(dtype), &bits, mf_dtype_size(dtype));
  }
}

void mf_element_words(const mf_element *element, mf_dtype dtype, uint64_t words[2]) {
  union {
    uint64_t words[2];
    double doubles[2];
    float floats[2];
    uint16_t half;
  } stored = {{0, 0}};
  mf_element_store(element, &stored, dtype, 0);
  if (mf_is_half(dtype)) stored.floats[0] = (float)load_float(&stored.half, dtype, 0);
  words[0] = dtype == MF_C64 ? mf_bits_f32(stored.floats[0]) : stored.words[0];
  words[1] = dtype == MF_C64 ? mf_bits_f32(stored.floats[1]) : stored.words[1];
}

void mf_element_from_words(const uint64_t words[2], mf_dtype dtype, void *data) {
  size_t part_bytes = mf_dtype_size(mf_real_dtype(dtype));
  memcpy(data, &words[0], part_bytes);
  if (mf_is_complex(dtype)) memcpy((char *)data + part_bytes, &words[1], part_bytes);
  if (mf_is_half(dtype)) store_float(mf_from_bits_f32((uint32_t)words[0]), data, dtype, 0);
}
