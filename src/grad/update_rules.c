#include "grad/update_rules.h"

#include "ops/formula.h"

int mf_moment_count(const mf_optimizer_options *options) {
  return options->kind == MF_ADAM ? 2 : options->momentum != 0;
}

/* 1 - beta^step */
static mf_node *bias_correction(mf_builder *b, double beta, mf_node *step) {
  return minus(b, number(b, step, 1), combine(b, MF_P_POW, number(b, step, beta), step));
}

bool mf_step_rule_begin(mf_step_rule *rule, mf_builder *b, const mf_optimizer_options *options, mf_node *lr,
                        mf_node *step) {
  *rule = (mf_step_rule){.b = b, .options = options, .step_size = lr};
  if (!lr || !step || options->kind == MF_SGD) return lr && step;
  step = mf_build_cast(b, step, MF_F64);
  rule->step_size = over(b, lr, bias_correction(b, options->betas[0], step));
  rule->correction = apply(b, MF_P_SQRT, bias_correction(b, options->betas[1], step));
  rule->shrinkage = minus(b, number(b, lr, 1), scaled(b, lr, options->weight_decay));
  return rule->step_size && rule->correction && rule->shrinkage;
}

static mf_node *beside(mf_builder *b, mf_node *scalar, const mf_node *like) {
  return like ? mf_build_broadcast(b, mf_build_cast(b, scalar, like->dtype), like->ndim, like->shape) : NULL;
}

static mf_node *sgd_direction(const mf_step_rule *rule, mf_node **velocity, mf_node *g) {
  mf_builder *b = rule->b;
  double momentum = rule->options->momentum;
  if (momentum == 0) return g;
  *velocity = plus(b, scaled(b, *velocity, momentum), g);
  return rule->options->nesterov ? plus(b, g, scaled(b, *velocity, momentum)) : *velocity;
}

static mf_node *adam_direction(const mf_step_rule *rule, mf_node **moments, mf_node *g) {
  mf_builder *b = rule->b;
  const double *betas = rule->options->betas;
  for (int m = 0; m < 2; m++)
    moments[m] = plus(b, scaled(b, moments[m], betas[m]), scaled(b, m ? squared(b, g) : g, 1 - betas[m]));
  mf_node *spread = over(b, apply(b, MF_P_SQRT, moments[1]), beside(b, rule->correction, g));
  return over(b, moments[0], with_number(b, MF_P_ADD, spread, rule->options->eps));
}

static mf_trained next_part(const mf_step_rule *rule, const mf_trained *trained, mf_node *gradient,
                            int part) {
  mf_builder *b = rule->b;
  const mf_optimizer_options *options = rule->options;
  mf_trained next = {NULL, {NULL}};
  for (int m = 0; m < mf_moment_count(options); m++)
    next.moments[m] = mf_build_part(b, trained->moments[m], part);
  mf_node *value = mf_build_part(b, trained->value, part), *g = mf_build_part(b, gradient, part);
  if (options->weight_decay != 0 && options->kind == MF_ADAM && options->decoupled_weight_decay)
    value = times(b, value, beside(b, rule->shrinkage, value));
  else if (options->weight_decay != 0)
    g = plus(b, g, scaled(b, value, options->weight_decay));
  mf_node *direction = (options->kind == MF_ADAM ? adam_direction : sgd_direction)(rule, next.moments, g);
  next.value = minus(b, value, times(b, direction, beside(b, rule->step_size, direction)));
  return next;
}

bool mf_step_rule_apply(const mf_step_rule *rule, mf_trained *trained, mf_node *gradient) {
  mf_trained next = next_part(rule, trained, gradient, 0);
  if (mf_is_complex(gradient->dtype)) {
    mf_trained imaginary = next_part(rule, trained, gradient, 1);
    next.value = mf_build_complex(rule->b, next.value, imaginary.value);
    for (int m = 0; next.value && m < mf_moment_count(rule->options); m++) {
      next.moments[m] = mf_build_complex(rule->b, next.moments[m], imaginary.moments[m]);
      if (!next.moments[m]) return false;
    }
  }
  *trained = next;
  return next.value != NULL;
}
