/* Single elements on the host: reading them from memory, and converting them to a dtype. */
#ifndef MF_CORE_ELEMENT_H
#define MF_CORE_ELEMENT_H

#include "core/dtype.h"

/* An element of any dtype, without loss. */
typedef struct mf_element {
  mf_dtype dtype; /* bool, i64, u64, f64 or c128 */
  union {
    int64_t integer; /* also a bool */
    uint64_t natural;
    double parts[2];
  };
} mf_element;

static inline mf_element mf_element_of(double value) { return (mf_element){MF_F64, .parts = {value, 0}}; }
static inline mf_element mf_element_of_integer(int64_t value) {
  return (mf_element){MF_I64, .integer = value};
}

/* The dtype of the mf_element that holds `dtype`. */
mf_dtype mf_widest_dtype(mf_dtype dtype);
mf_element mf_element_load(const void *data, mf_dtype dtype, int64_t index);
/* The real part, rounded to a double. */
double mf_element_number(const mf_element *element);
/* Whether `dtype` holds the element, but for rounding to a float. Any real number has a truth value. */
bool mf_element_fits(const mf_element *element, mf_dtype dtype);
/* The element must fit. */
void mf_element_store(const mf_element *element, void *data, mf_dtype dtype, int64_t index);
/* The element as a kernel takes it: one word for each part, with a half widened to f32. */
void mf_element_words(const mf_element *element, mf_dtype dtype, uint64_t words[2]);
/* The reverse: one element of `dtype` at `data`. */
void mf_element_from_words(const uint64_t words[2], mf_dtype dtype, void *data);

#endif
