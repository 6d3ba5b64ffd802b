/* Defines NAMED(steps), an mf_fft_steps, and then undefines its parameters: REAL, a VECTOR of 32 bytes of
 * them, and EACH_NUMBER(X), which lists X(index) for the complex numbers in one. */

#define NUMBERS ((int64_t)(sizeof(VECTOR) / sizeof(REAL) / 2))
#define NUMBER_BYTES (2 * (int64_t)sizeof(REAL))

/* Vectors go by address, since how they are passed depends on the instruction set. */
INLINED void NAMED(multiply_vector)(VECTOR *a, const VECTOR *b) {
  const VECTOR x = *a, y = *b;
#define SWAPPED(i) x[2 * (i) + 1], x[2 * (i)]
#define REAL_TWICE(i) y[2 * (i)], y[2 * (i)]
#define IMAGINARY_TWICE(i) y[2 * (i) + 1], y[2 * (i) + 1]
#define MINUS_PLUS(i) -1, 1
  *a = x * (VECTOR){EACH_NUMBER(REAL_TWICE)} +
       (VECTOR){EACH_NUMBER(SWAPPED)} *
           ((VECTOR){EACH_NUMBER(IMAGINARY_TWICE)} * (VECTOR){EACH_NUMBER(MINUS_PLUS)});
}

INLINED void NAMED(multiply_number)(REAL *to, const REAL *a, const REAL *b) {
  REAL real = a[0] * b[0] - a[1] * b[1], imaginary = a[1] * b[0] + a[0] * b[1];
  to[0] = real;
  to[1] = imaginary;
}

INLINED void NAMED(repeat)(VECTOR *to, const REAL *number) {
#define REPEATED(i) number[0], number[1]
  *to = (VECTOR){EACH_NUMBER(REPEATED)};
}

INLINED void NAMED(reverse)(VECTOR *v) {
  const VECTOR x = *v;
#define REVERSED(i) x[2 * (NUMBERS - 1 - (i))], x[2 * (NUMBERS - 1 - (i)) + 1]
  *v = (VECTOR){EACH_NUMBER(REVERSED)};
}

/* Reverses the numbers, and conjugates them. */
INLINED void NAMED(reflect)(VECTOR *v) {
#define PLUS_MINUS(i) 1, -1
  NAMED(reverse)(v);
  *v *= (VECTOR){EACH_NUMBER(PLUS_MINUS)};
}

/* `common` is NULL or not once this is inlined. */
INLINED void NAMED(multiply_run)(REAL *to, const REAL *from, const REAL *factors, const REAL *common,
                                 int64_t count) {
  VECTOR repeated;
  if (common) NAMED(repeat)(&repeated, common);
  int64_t i = 0;
  for (; i + NUMBERS <= count; i += NUMBERS) {
    VECTOR value = *(const VECTOR *)(from + 2 * i);
    NAMED(multiply_vector)(&value, (const VECTOR *)(factors + 2 * i));
    if (common) NAMED(multiply_vector)(&value, &repeated);
    *(VECTOR *)(to + 2 * i) = value;
  }
  for (; i < count; i++) {
    NAMED(multiply_number)(to + 2 * i, from + 2 * i, factors + 2 * i);
    if (common) NAMED(multiply_number)(to + 2 * i, to + 2 * i, common);
  }
}

MF_FOR_EACH_PROCESSOR static void NAMED(multiply)(void *to, const void *from, const void *factors,
                                                  int64_t count) {
  NAMED(multiply_run)(to, from, factors, NULL, count);
}

MF_FOR_EACH_PROCESSOR static void NAMED(twiddle)(void *to, const void *from, const void *fine,
                                                 const void *coarse, int64_t count) {
  for (int64_t i = 0; i < count; i += MF_FINE_TWIDDLES) {
    const REAL *common = (const REAL *)coarse + 2 * (i / MF_FINE_TWIDDLES);
    NAMED(multiply_run)
    ((REAL *)to + 2 * i, (const REAL *)from + 2 * i, fine, (const REAL[]){common[0], common[1]},
     mf_smaller(count - i, MF_FINE_TWIDDLES));
  }
}

/* With a = from[k] and b = conj(from[half - k]), to[k] and conj(to[half - k]) are (a + b) +- turn (a - b),
 * halved going forward. */
MF_FOR_EACH_PROCESSOR static void NAMED(untangle)(void *target, const void *source, const mf_tangle *tangle) {
  REAL *to = target;
  const REAL *from = source, *turns = tangle->turns, *common = tangle->common;
  const REAL scale = tangle->is_inverse ? 1 : 0.5F;
  const int64_t half = tangle->half, first = tangle->first, end = tangle->end;
  int64_t k = first;
  if (k == 0) {
    REAL a = from[0], b = from[tangle->is_inverse ? 2 * half : 1];
    to[0] = a + b;
    to[tangle->is_inverse ? 1 : 2 * half] = a - b;
    if (!tangle->is_inverse) to[1] = to[2 * half + 1] = 0;
    k++;
  }
  VECTOR repeated = {0};
  if (common) NAMED(repeat)(&repeated, common);
  for (; k + NUMBERS <= end; k += NUMBERS) {
    int64_t other = half - k - (NUMBERS - 1);
    VECTOR a = *(const VECTOR *)(from + 2 * k), b = *(const VECTOR *)(from + 2 * other);
    NAMED(reflect)(&b);
    VECTOR sum = (a + b) * scale, turned = a - b;
    NAMED(multiply_vector)(&turned, (const VECTOR *)(turns + 2 * (k - first)));
    if (common) NAMED(multiply_vector)(&turned, &repeated);
    b = sum - turned;
    NAMED(reflect)(&b);
    *(VECTOR *)(to + 2 * other) = b;
    *(VECTOR *)(to + 2 * k) = sum + turned;
  }
  for (; k < end; k++) {
    const REAL *a = from + 2 * k, *b = from + 2 * (half - k);
    REAL sum[] = {(a[0] + b[0]) * scale, (a[1] - b[1]) * scale}, turned[] = {a[0] - b[0], a[1] + b[1]};
    NAMED(multiply_number)(turned, turned, turns + 2 * (k - first));
    if (common) NAMED(multiply_number)(turned, turned, common);
    to[2 * (half - k)] = sum[0] - turned[0];
    to[2 * (half - k) + 1] = turned[1] - sum[1];
    to[2 * k] = sum[0] + turned[0];
    to[2 * k + 1] = sum[1] + turned[1];
  }
}

/* Rows i and prime - i share their cosines and sines, and so do frequencies k and prime - k. */
MF_FOR_EACH_PROCESSOR static void NAMED(sum_columns)(void *target, const void *source, const void *waves,
                                                     int64_t prime, int64_t columns) {
  const int64_t pairs = prime / 2;
  VECTOR sums[MF_LARGEST_SUMMED / 2], differences[MF_LARGEST_SUMMED / 2], first;
  for (int64_t column = 0; column < columns; column++) {
    const REAL *from = (const REAL *)source + 2 * column;
    REAL *to = (REAL *)target + 2 * column * prime;
    NAMED(repeat)(&first, from);
    VECTOR total = first;
    for (int64_t i = 0; i < pairs; i++) {
      VECTOR upper, lower;
      NAMED(repeat)(&upper, from + 2 * (i + 1) * columns);
      NAMED(repeat)(&lower, from + 2 * (prime - 1 - i) * columns);
      const VECTOR x = upper - lower;
      differences[i] = (VECTOR){EACH_NUMBER(SWAPPED)};
      total += sums[i] = upper + lower;
    }
    to[0] = total[0];
    to[1] = total[1];
    const VECTOR *wave = waves;
    for (int64_t k = 1; k <= pairs; k += 2 * NUMBERS) {
      VECTOR even[2] = {first, first}, odd[2] = {{0}, {0}};
      for (int64_t i = 0; i < pairs; i++, wave += 4) {
        even[0] += sums[i] * wave[0];
        even[1] += sums[i] * wave[1];
        odd[0] += differences[i] * wave[2];
        odd[1] += differences[i] * wave[3];
      }
      _Pragma("GCC unroll 2") for (int v = 0; v < 2; v++) {
        VECTOR mirrored = even[v] - odd[v];
        NAMED(reverse)(&mirrored);
        *(VECTOR *)(to + 2 * (prime + 1 - k - (v + 1) * NUMBERS)) = mirrored;
        *(VECTOR *)(to + 2 * (k + v * NUMBERS)) = even[v] + odd[v];
      }
    }
  }
}

MF_FOR_EACH_PROCESSOR static void NAMED(gather)(const mf_strip *strip) {
  exchange(*strip, NUMBER_BYTES, true);
}
MF_FOR_EACH_PROCESSOR static void NAMED(scatter)(const mf_strip *strip) {
  exchange(*strip, NUMBER_BYTES, false);
}

static void NAMED(widen)(void *target, const void *source, int64_t count) {
  REAL *to = target;
  for (int64_t i = 0; i < count; i++) {
    to[2 * i] = ((const REAL *)source)[i];
    to[2 * i + 1] = 0;
  }
}

static void NAMED(mirror)(void *target, const void *source, int64_t count) {
  REAL *to = target;
  const REAL *from = source;
  memcpy(to, from, (size_t)((count / 2 + 1) * NUMBER_BYTES));
  to[1] = 0;
  for (int64_t k = 1; k <= count / 2; k++) {
    to[2 * (count - k)] = from[2 * k];
    to[2 * (count - k) + 1] = -from[2 * k + 1];
  }
}

static void NAMED(narrow)(void *target, const void *source, int64_t count) {
  for (int64_t i = 0; i < count; i++) ((REAL *)target)[i] = ((const REAL *)source)[2 * i];
}

static const mf_fft_steps NAMED(steps) = {
    NUMBER_BYTES,    NAMED(gather),      NAMED(scatter), NAMED(multiply), NAMED(twiddle),
    NAMED(untangle), NAMED(sum_columns), NAMED(widen),   NAMED(mirror),   NAMED(narrow)};

#undef NAMED
#undef REAL
#undef VECTOR
#undef EACH_NUMBER
