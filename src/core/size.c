/* Polynomial arithmetic. */
#include "core/size.h"

#include <string.h>

#include "core/integers.h"
#include "core/symbols.h"

static const uint64_t POWER_OVERFLOW = UINT64_C(0xf0f0f0f0f0f0f0f0);

static int64_t saturated(int64_t a, int64_t b, int64_t c) {
  __extension__ __int128 exact = (__int128)a * b + c;
  return exact > MF_TOO_LARGE ? MF_TOO_LARGE : exact < -MF_TOO_LARGE ? -MF_TOO_LARGE : (int64_t)exact;
}

static int power_of(uint64_t powers, int variable) {
  return (int)(powers >> MF_POWER_BITS * variable & 0xff);
}

static int64_t monomial_value(const mf_monomial *term, const int64_t *values) {
  int64_t value = term->factor;
  for (int v = 0; v < MF_MAX_VARIABLES && term->powers >> MF_POWER_BITS * v; v++)
    for (int power = power_of(term->powers, v); power > 0; power--) value = saturated(value, values[v], 0);
  return value;
}

int64_t mf_polynomial_value(const mf_polynomial *polynomial, const int64_t *values) {
  int64_t value = 0;
  for (int t = 0; t < polynomial->count; t++)
    value = saturated(1, monomial_value(&polynomial->terms[t], values), value);
  return polynomial->is_divisor ? mf_larger(value, 1) : value;
}

bool mf_polynomial_is_affine(const mf_polynomial *polynomial, int *variable, int64_t *factor,
                             int64_t *offset) {
  const mf_monomial *terms = polynomial->terms;
  *variable = __builtin_ctzll(terms[0].powers) / MF_POWER_BITS;
  *factor = terms[0].factor;
  *offset = polynomial->count > 1 ? terms[1].factor : 0;
  return terms[0].powers == UINT64_C(1) << MF_POWER_BITS * *variable &&
         (polynomial->count == 1 || !terms[1].powers);
}

/* ---- Bounds ---- */

/* With no power above 1 the extremes lie at corners. Otherwise each term is bounded by itself, which is
 * sound because no variable is negative. */
static void find_bounds(const mf_symbols *symbols, mf_symbol_entry *entry) {
  const mf_polynomial *polynomial = &entry->polynomial;
  uint64_t used = 0;
  int64_t least[MF_MAX_VARIABLES] = {0}, most[MF_MAX_VARIABLES] = {0}, corner[MF_MAX_VARIABLES] = {0};
  for (int v = 0; v < symbols->variable_count; v++) {
    least[v] = symbols->variables[v].min;
    most[v] = symbols->variables[v].max;
  }
  entry->low = entry->high = 0;
  for (int t = 0; t < polynomial->count; t++) {
    const mf_monomial *term = &polynomial->terms[t];
    used |= term->powers;
    entry->low = saturated(1, monomial_value(term, term->factor > 0 ? least : most), entry->low);
    entry->high = saturated(1, monomial_value(term, term->factor > 0 ? most : least), entry->high);
  }
  if ((used & ~UINT64_C(0x0101010101010101)) || entry->low == -MF_TOO_LARGE || entry->high == MF_TOO_LARGE)
    return;
  entry->low = MF_TOO_LARGE;
  entry->high = -MF_TOO_LARGE;
  for (unsigned choice = 0; choice < 1U << symbols->variable_count; choice++) {
    for (int v = 0; v < symbols->variable_count; v++) corner[v] = choice >> v & 1 ? most[v] : least[v];
    int64_t value = mf_polynomial_value(polynomial, corner);
    entry->low = mf_smaller(entry->low, value);
    entry->high = mf_larger(entry->high, value);
  }
}

int64_t mf_size_low(const mf_context *context, int64_t size) {
  const mf_symbol_entry *entry = mf_is_symbolic(size) ? mf_symbols_find(context->symbols, size) : NULL;
  return entry ? entry->low : size;
}

int64_t mf_size_high(const mf_context *context, int64_t size) {
  const mf_symbol_entry *entry = mf_is_symbolic(size) ? mf_symbols_find(context->symbols, size) : NULL;
  return entry ? entry->high : size;
}

/* ---- Interning ---- */

static int64_t bound_code(int64_t high) {
  enum { LEAST_BOUND = 8 };
  int64_t digits = mf_larger(high, LEAST_BOUND), shift = 0;
  for (; digits >= 1 << MF_BOUND_DIGITS; shift++) digits = mf_divide_up(digits, 2);
  return shift << MF_BOUND_DIGITS | digits;
}

/* Gives up on a result, which the call in progress then refuses. */
static int64_t unrepresented(mf_symbols *symbols, int64_t operand) {
  return symbols->unrepresented = operand;
}

static int64_t intern(mf_symbols *symbols, const mf_polynomial *polynomial, int64_t operand) {
  if (polynomial->count == 0 || !polynomial->terms[0].powers)
    return polynomial->count ? polynomial->terms[0].factor : 0;
  size_t key_bytes = offsetof(mf_polynomial, terms) + (size_t)polynomial->count * sizeof(mf_monomial);
  mf_symbol_entry *entry = mf_table_find(&symbols->by_polynomial, polynomial, key_bytes);
  if (entry) return entry->size;
  size_t id = symbols->entries.count;
  if (id >= 1 << (MF_NAME_SHIFT - 1)) return unrepresented(symbols, operand);
  entry = MF_LIST_RESERVE(symbols->entries, 1, NULL) ? malloc(sizeof *entry) : NULL;
  if (!entry || !mf_table_insert(&symbols->by_polynomial, polynomial, key_bytes, entry, NULL)) {
    free(entry);
    symbols->lacks_memory = true;
    return unrepresented(symbols, operand);
  }
  entry->polynomial = *polynomial;
  find_bounds(symbols, entry);
  int64_t name = symbols->variables[__builtin_ctzll(polynomial->terms[0].powers) / MF_POWER_BITS].name;
  entry->size = (int64_t)MF_SYMBOL_TAG << 56 | bound_code(entry->high) << MF_BOUND_SHIFT |
                name << MF_NAME_SHIFT | (int64_t)id << 1 | 1;
  symbols->entries.items[symbols->entries.count++] = entry;
  return entry->size;
}

int64_t mf_symbols_size_of(mf_symbols *symbols, int variable) {
  return intern(symbols, &(mf_polynomial){1, 0, {{UINT64_C(1) << MF_POWER_BITS * variable, 1}}}, 0);
}

static mf_polynomial polynomial_of(const mf_symbols *symbols, int64_t size) {
  const mf_symbol_entry *entry = mf_symbols_find(symbols, size);
  return entry ? entry->polynomial : (mf_polynomial){size != 0, 0, {{0, saturated(1, size, 0)}}};
}

/* ---- Arithmetic ---- */

static bool add_term(mf_polynomial *sum, mf_monomial term) {
  int t = 0;
  while (t < sum->count && sum->terms[t].powers > term.powers) t++;
  mf_monomial *place = &sum->terms[t];
  if (t < sum->count && place->powers == term.powers) {
    term.factor = saturated(1, term.factor, place->factor);
    memmove(place, place + 1, (size_t)(--sum->count - t) * sizeof term);
  }
  if (term.factor == 0) return true;
  if (sum->count == MF_MAX_MONOMIALS || (term.powers & POWER_OVERFLOW) ||
      mf_magnitude(term.factor) == MF_TOO_LARGE)
    return false;
  memmove(place + 1, place, (size_t)(sum->count++ - t) * sizeof term);
  *place = term;
  return true;
}

static bool add_multiple(mf_polynomial *sum, const mf_polynomial *polynomial, mf_monomial by) {
  for (int t = 0; t < polynomial->count; t++) {
    const mf_monomial *term = &polynomial->terms[t];
    if (!add_term(sum, (mf_monomial){term->powers + by.powers, saturated(term->factor, by.factor, 0)}))
      return false;
  }
  return true;
}

int64_t mf_size_combine(mf_context *context, int64_t a, int64_t b, int64_t c) {
  int64_t operand = mf_is_symbolic(a) ? a : mf_is_symbolic(b) ? b : c;
  if (!mf_is_symbolic(operand) || !context->symbols) return saturated(a, b, c);
  mf_symbols *symbols = context->symbols;
  mf_polynomial left = polynomial_of(symbols, a), right = polynomial_of(symbols, b),
                sum = polynomial_of(symbols, c);
  for (int t = 0; t < left.count; t++)
    if (!add_multiple(&sum, &right, left.terms[t])) return unrepresented(symbols, operand);
  return intern(symbols, &sum, operand);
}

static bool term_divides(const mf_monomial *divisor, const mf_monomial *term) {
  for (int v = 0; v < MF_MAX_VARIABLES; v++)
    if (power_of(divisor->powers, v) > power_of(term->powers, v)) return false;
  return term->factor % divisor->factor == 0;
}

bool mf_size_divides(mf_context *context, int64_t divisor, int64_t size, int64_t *quotient) {
  if (divisor == 0) return false;
  if (!mf_is_symbolic(divisor) && !mf_is_symbolic(size)) {
    *quotient = divisor == -1 ? saturated(-1, size, 0) : size / divisor;
    return divisor == -1 || size % divisor == 0;
  }
  mf_polynomial rest = polynomial_of(context->symbols, size), by = polynomial_of(context->symbols, divisor),
                result = {0};
  while (rest.count > 0) {
    if (!term_divides(&by.terms[0], &rest.terms[0])) return false;
    mf_monomial step = {rest.terms[0].powers - by.terms[0].powers, rest.terms[0].factor / by.terms[0].factor};
    if (!add_term(&result, step) || !add_multiple(&rest, &by, (mf_monomial){step.powers, -step.factor}))
      return false;
  }
  *quotient = intern(context->symbols, &result, size);
  return true;
}

int64_t mf_size_as_divisor(mf_context *context, int64_t size) {
  if (mf_size_low(context, size) > 0) return size;
  mf_polynomial polynomial = polynomial_of(context->symbols, size);
  polynomial.is_divisor = true;
  return intern(context->symbols, &polynomial, size);
}
