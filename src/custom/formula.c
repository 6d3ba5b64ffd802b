#include "custom/formula.h"

#include <math.h>
#include <string.h>

static double negate(double x) { return -x; }
static double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
static double inverse_root(double x) { return 1 / sqrt(x); }

static double add(double x, double y) { return x + y; }
static double subtract(double x, double y) { return x - y; }
static double multiply(double x, double y) { return x * y; }
static double divide(double x, double y) { return x / y; }
static double floor_divide(double x, double y) { return floor(x / y); }
static double modulo(double x, double y) { return x - floor(x / y) * y; }
static double least(double x, double y) { return x < y || isnan(x) ? x : y; }
static double most(double x, double y) { return x > y || isnan(x) ? x : y; }

static double (*const unary[MF_PRIMITIVE_COUNT])(double) = {[MF_P_NEG] = negate,  [MF_P_ABS] = fabs,
                                                            [MF_P_SIGN] = sign,   [MF_P_FLOOR] = floor,
                                                            [MF_P_CEIL] = ceil,   [MF_P_ROUND] = nearbyint,
                                                            [MF_P_TRUNC] = trunc, [MF_P_SQRT] = sqrt,
                                                            [MF_P_EXP] = exp,     [MF_P_RSQRT] = inverse_root,
                                                            [MF_P_EXP2] = exp2,   [MF_P_EXPM1] = expm1,
                                                            [MF_P_LOG] = log,     [MF_P_LOG2] = log2,
                                                            [MF_P_LOG10] = log10, [MF_P_LOG1P] = log1p,
                                                            [MF_P_SIN] = sin,     [MF_P_COS] = cos,
                                                            [MF_P_TAN] = tan,     [MF_P_ASIN] = asin,
                                                            [MF_P_ACOS] = acos,   [MF_P_ATAN] = atan,
                                                            [MF_P_SINH] = sinh,   [MF_P_COSH] = cosh,
                                                            [MF_P_TANH] = tanh,   [MF_P_ERF] = erf};

static double (*const binary[MF_PRIMITIVE_COUNT])(double, double) = {
    [MF_P_ADD] = add,     [MF_P_SUB] = subtract,           [MF_P_MUL] = multiply, [MF_P_DIV] = divide,
    [MF_P_MOD] = modulo,  [MF_P_FLOOR_DIV] = floor_divide, [MF_P_POW] = pow,      [MF_P_ATAN2] = atan2,
    [MF_P_HYPOT] = hypot, [MF_P_COPYSIGN] = copysign,      [MF_P_MIN] = least,    [MF_P_MAX] = most};

static bool is_size(const mf_node *node) {
  return node->kind == MF_NODE_CONSTANT && node->op == MF_FROM_SIZE;
}

/* A chain deeper than there are terms cannot fit, which bounds the recursion. */
static int add_term(mf_formula_draft *draft, const mf_node *node, int depth) {
  mf_formulas *formulas = draft->formulas;
  if (node->kind == MF_NODE_CAST && node->dtype == MF_F64 && is_size(node->inputs[0])) node = node->inputs[0];
  for (int t = 0; t < formulas->count; t++)
    if (draft->nodes[t] == node) return t;
  if (depth == MF_MAX_SCALAR_TERMS || (node->dtype != MF_F64 && !is_size(node))) return MF_NO_TERM;

  mf_scalar_term term = {MF_P_NONE, node->op, {0, 0}};
  if (node->kind != MF_NODE_CONSTANT) {
    if (node->kind != MF_NODE_COMPUTE || (!unary[node->op] && !binary[node->op])) return MF_NO_TERM;
    term = (mf_scalar_term){node->op, MF_FIXED, {0, 0}};
    for (int i = 0; i < node->input_count; i++) {
      term.inputs[i] = (int16_t)add_term(draft, node->inputs[i], depth + 1);
      if (term.inputs[i] == MF_NO_TERM) return MF_NO_TERM;
    }
  }
  if (formulas->count == MF_MAX_SCALAR_TERMS) return MF_NO_TERM;
  draft->nodes[formulas->count] = node;
  draft->words[formulas->count] = term.op == MF_P_NONE ? node->words[0] : 0;
  formulas->terms[formulas->count] = term;
  return formulas->count++;
}

int mf_formula_add(mf_formula_draft *draft, const mf_node *number) { return add_term(draft, number, 0); }

void mf_formulas_compute(const mf_formulas *formulas, const uint64_t *words, double *values) {
  for (int t = 0; t < formulas->count; t++) {
    const mf_scalar_term *term = &formulas->terms[t];
    if (unary[term->op])
      values[t] = unary[term->op](values[term->inputs[0]]);
    else if (binary[term->op])
      values[t] = binary[term->op](values[term->inputs[0]], values[term->inputs[1]]);
    else if (term->source == MF_FROM_SIZE)
      values[t] = (double)(int64_t)words[t];
    else
      memcpy(&values[t], &words[t], sizeof *values);
  }
}
