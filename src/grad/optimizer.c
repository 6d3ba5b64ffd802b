/* Optimisers: their state, and steps that check everything, run together, and only then write. */
#include <math.h>

#include "core/shape.h"
#include "grad/update_rules.h"
#include "ops/call.h"
#include "ops/formula.h"
#include "ops/shared.h"
#include "schedule/evaluate.h"

struct mf_optimizer {
  mf_optimizer_options options;
  int64_t count, state_count;
  int moments;        /* for each parameter */
  mf_tensor *state[]; /* the step count, every parameter's first moment, then every second one */
};

static mf_tensor *moment_of(const mf_optimizer *optimizer, int moment, int64_t parameter) {
  return optimizer->state[1 + moment * optimizer->count + parameter];
}

static bool check_amount(mf_error *error, const char *param, double value) {
  return (value >= 0 && isfinite(value)) || mf_fail_number(error, param, value, "finite, and 0 or more");
}

static bool check_decay(mf_error *error, double beta) {
  return (beta >= 0 && beta < 1) || mf_fail_number(error, "betas", beta, "0 or more, and below 1");
}

static bool check_options(mf_error *error, const mf_optimizer_options *options) {
  if ((unsigned)options->kind > MF_ADAM) return mf_fail_integer(error, "kind", options->kind, "an optimiser");
  if (!check_amount(error, "lr", options->lr) || !check_amount(error, "weight_decay", options->weight_decay))
    return false;
  if (options->kind == MF_SGD)
    return check_amount(error, "momentum", options->momentum) &&
           (!options->nesterov || options->momentum > 0 ||
            mf_fail_number(error, "momentum", options->momentum, "positive, with nesterov"));
  return check_decay(error, options->betas[0]) && check_decay(error, options->betas[1]) &&
         ((options->eps > 0 && isfinite(options->eps)) ||
          mf_fail_number(error, "eps", options->eps, "finite and positive"));
}

static bool check_parameters(mf_call *call, const mf_tensor *const *params, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const mf_node *node = params[i]->node;
    if (!node) return mf_fail_text(call->b.error, "params", "a literal", "tensors, to be written");
    if (mf_kind_of(node->dtype) < MF_KIND_FLOAT) return mf_refuse_non_float(call, "params", node->dtype);
    if (!mf_check_writable(call, params[i])) return false;
  }
  return true;
}

/* The state is stored from the start, so that a first step has the kernels of every later one. */
static bool create_state(mf_call *call, mf_optimizer *optimizer, const mf_tensor *const *params) {
  for (int64_t i = 0; i < optimizer->state_count; i++) {
    const mf_node *like = i ? params[(i - 1) % optimizer->count]->node : NULL;
    mf_node *zeros = like ? mf_build_constant(&call->b, mf_element_of(0), mf_working_dtype(like->dtype),
                                              like->ndim, like->shape)
                          : mf_build_constant(&call->b, mf_element_of(0), MF_I64, 0, NULL);
    if (!(optimizer->state[i] = mf_call_handle(call, zeros))) return false;
  }
  return mf_eval((const mf_tensor *const *)optimizer->state, optimizer->state_count, call->b.error);
}

static mf_optimizer *create(mf_call *call, const mf_optimizer_options *options,
                            const mf_tensor *const *params, int64_t count) {
  int moments = mf_moment_count(options);
  int64_t state_count = 1 + moments * count;
  size_t bytes = sizeof(mf_optimizer) + (size_t)state_count * sizeof(mf_tensor *);
  mf_optimizer *optimizer = calloc(1, bytes);
  if (!optimizer) {
    mf_fail_host_memory(call->b.error, bytes);
    return NULL;
  }
  optimizer->options = *options;
  optimizer->count = count;
  optimizer->state_count = state_count;
  optimizer->moments = moments;
  if (create_state(call, optimizer, params)) return optimizer;
  mf_optimizer_release(optimizer);
  return NULL;
}

mf_optimizer *mf_optimizer_create(const mf_optimizer_options *options, mf_tensor *const *params,
                                  int64_t count, mf_error *error) {
  mf_call call;
  const mf_tensor *const *read = (const mf_tensor *const *)params;
  bool valid = mf_call_with(&call, "optimizer_create", read, count, error) &&
               mf_check_present(&call, options, "options") && check_options(error, options) &&
               check_parameters(&call, read, count);
  mf_optimizer *optimizer = valid ? create(&call, options, read, count) : NULL;
  mf_call_status(&call, optimizer != NULL);
  return optimizer;
}

void mf_optimizer_release(mf_optimizer *optimizer) {
  for (int64_t i = 0; optimizer && i < optimizer->state_count; i++) mf_tensor_release(optimizer->state[i]);
  free(optimizer);
}

int64_t mf_optimizer_state_count(const mf_optimizer *optimizer) {
  return optimizer ? optimizer->state_count : 0;
}

const mf_tensor *mf_optimizer_state(const mf_optimizer *optimizer, int64_t position) {
  return position >= 0 && position < mf_optimizer_state_count(optimizer) ? optimizer->state[position] : NULL;
}

/* Begins a call on the optimiser's context. */
static bool begin(mf_call *call, const char *op, const mf_optimizer *optimizer, mf_error *error) {
  *call = (mf_call){.b.error = error, .op = op};
  return mf_check_present(call, optimizer, "optimizer") && MF_BEGIN(call, op, error, optimizer->state[0]);
}

static bool check_beside(const mf_call *call, const mf_optimizer *optimizer, const mf_tensor *x) {
  mf_call pair;
  bool valid = MF_BEGIN(&pair, call->op, call->b.error, optimizer->state[0], x);
  mf_builder_finish(&pair.b); /* a trace may have captured it */
  return valid;
}

static bool check_tensors(mf_call *call, const mf_optimizer *optimizer, const mf_tensor *const *tensors,
                          const char *operand, int64_t count, int64_t expected) {
  if (count != expected)
    return MF_REFUSE(call, MF_LENGTH_MISMATCH, "{} must hold {} tensors, not {}", MF_TEXT("operand", operand),
                     MF_INT("expected", expected), MF_INT("actual", count));
  bool valid = mf_check_present(call, tensors, operand);
  for (int64_t i = 0; valid && i < count; i++) valid = check_beside(call, optimizer, tensors[i]);
  return valid;
}

/* The operand in the working dtype of `like`, whose shape it must have. */
static mf_node *operand_like(mf_call *call, const mf_tensor *x, const mf_node *like, const char *operand) {
  bool fits = mf_same_shape(mf_tensor_ndim(x), mf_tensor_shape(x), like->ndim, like->shape);
  return fits ? mf_operand_into(call, x, mf_working_dtype(like->dtype), operand)
              : MF_NO_NODE(mf_refuse_shape(call, operand, like->ndim, like->shape, x));
}

/* `values` are the new state, and then the new values of `count` parameters. False if one is NULL. */
static bool write_all(mf_call *call, mf_optimizer *optimizer, mf_tensor *const *params, int64_t count,
                      mf_node **values) {
  int64_t total = optimizer->state_count + count;
  mf_context *context = call->b.context;
  for (int64_t i = 0; i < total; i++)
    if (!values[i]) return false;
  for (int64_t i = 0; i < total; i++) mf_node_retain(values[i]);
  mf_builder_finish(&call->b);
  bool done = context->symbols || mf_evaluate(context, values, (size_t)total, call->b.error);
  context->interrupt_holds++;
  for (int64_t i = 0; done && i < total; i++) {
    const mf_tensor value = {.context = context, .node = values[i], .origin = call->origin};
    mf_tensor *target = i < optimizer->state_count ? optimizer->state[i] : params[i - optimizer->state_count];
    done = mf_assign(target, &value, call->b.error);
  }
  context->interrupt_holds--;
  for (int64_t i = 0; i < total; i++) mf_node_release(context, values[i]);
  return done;
}

static mf_node **allocate_values(mf_call *call, int64_t count) {
  mf_node **values = calloc((size_t)count, sizeof(mf_node *));
  if (!values) mf_fail_host_memory(call->b.error, (size_t)count * sizeof(mf_node *));
  return values;
}

static mf_node *learning_rate(mf_call *call, const mf_optimizer *optimizer, const mf_tensor *lr) {
  if (!lr) return mf_build_constant(&call->b, mf_element_of(optimizer->options.lr), MF_F64, 0, NULL);
  if (!check_beside(call, optimizer, lr) || !mf_check_rank(call, "lr", mf_tensor_ndim(lr), 0)) return NULL;
  mf_node *node = mf_operand_into(call, lr, MF_F64, "lr");
  if (!node || lr->node) return node;
  mf_element given = mf_element_load(lr->literal.data, lr->literal.storage, 0);
  return check_amount(call->b.error, "lr", mf_element_number(&given)) ? node : NULL;
}

static bool build_step(mf_call *call, const mf_optimizer *optimizer, mf_tensor *const *params,
                       const mf_tensor *const *gradients, const mf_tensor *lr, mf_node **values) {
  mf_builder *b = &call->b;
  mf_node *rate = learning_rate(call, optimizer, lr);
  values[0] = with_number(b, MF_P_ADD, mf_operand_as(call, optimizer->state[0], MF_I64, "state"), 1);
  mf_step_rule rule;
  if (!mf_step_rule_begin(&rule, b, &optimizer->options, rate, values[0])) return false;
  for (int64_t i = 0; i < optimizer->count; i++) {
    const mf_node *like = optimizer->moments ? moment_of(optimizer, 0, i)->node : params[i]->node;
    mf_dtype dtype = params[i]->node->dtype;
    if (mf_working_dtype(dtype) != mf_working_dtype(like->dtype))
      return mf_refuse_dtype(call, "params", mf_dtype_name(like->dtype), dtype);
    mf_trained trained = {.value = operand_like(call, params[i], like, "params")};
    mf_node *gradient = trained.value ? operand_like(call, gradients[i], like, "gradient") : NULL;
    for (int m = 0; m < optimizer->moments; m++)
      trained.moments[m] = mf_operand_as(call, moment_of(optimizer, m, i), like->dtype, "state");
    if (!gradient || !mf_step_rule_apply(&rule, &trained, gradient)) return false;
    for (int m = 0; m < optimizer->moments; m++) values[1 + m * optimizer->count + i] = trained.moments[m];
    values[optimizer->state_count + i] = mf_build_cast(b, trained.value, dtype);
  }
  return true;
}

bool mf_optimizer_step(mf_optimizer *optimizer, mf_tensor *const *params, const mf_tensor *const *gradients,
                       int64_t count, const mf_tensor *lr, mf_error *error) {
  mf_call call;
  const mf_tensor *const *read = (const mf_tensor *const *)params;
  bool valid = begin(&call, "optimizer_step", optimizer, error) &&
               check_tensors(&call, optimizer, read, "params", count, optimizer->count) &&
               check_tensors(&call, optimizer, gradients, "gradients", count, optimizer->count) &&
               check_parameters(&call, read, count);
  mf_node **values = valid ? allocate_values(&call, optimizer->state_count + count) : NULL;
  bool done = values && build_step(&call, optimizer, params, gradients, lr, values) &&
              write_all(&call, optimizer, params, count, values);
  free(values);
  return mf_call_status(&call, done);
}

bool mf_optimizer_load_state(mf_optimizer *optimizer, const mf_tensor *const *state, int64_t count,
                             mf_error *error) {
  mf_call call;
  bool valid = begin(&call, "optimizer_load_state", optimizer, error) &&
               check_tensors(&call, optimizer, state, "state", count, optimizer->state_count);
  mf_node **values = valid ? allocate_values(&call, count) : NULL;
  bool done = values != NULL;
  for (int64_t i = 0; done && i < count; i++)
    done = (values[i] = operand_like(&call, state[i], optimizer->state[i]->node, "state")) != NULL;
  done = done && write_all(&call, optimizer, NULL, 0, values);
  free(values);
  return mf_call_status(&call, done);
}
