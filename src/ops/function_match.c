#include "ops/function_match.h"

#include "core/integers.h"
#include "ops/literal.h"
#include "ops/select.h"

static bool fits_trace(const mf_node *given, const mf_node *traced) {
  if (given->dtype != traced->dtype || given->ndim != traced->ndim) return false;
  for (int d = 0; d < given->ndim; d++)
    if (given->shape[d] != traced->shape[d] && !mf_is_symbolic(traced->shape[d])) return false;
  return true;
}

/* Each argument is marked with its input, which shows where one tensor comes twice. */
static bool match_tensors(mf_function *function, mf_tensor *const *tensors) {
  const mf_trace_input *inputs = function->trace.inputs.items;
  for (size_t a = 0; a < function->arguments.count; a++) {
    const mf_traced_argument *argument = &function->arguments.items[a];
    mf_tensor *x = tensors[a];
    if (x->input != (argument->is_repeat ? argument->input : MF_NOWHERE) ||
        x->origin != inputs[argument->input].origin || !fits_trace(x->node, inputs[argument->input].start))
      return false;
    x->input = argument->input;
    function->tensors[argument->input] = x;
  }
  for (size_t i = 0; i < function->trace.inputs.count; i++) {
    if (!inputs[i].is_captured) continue;
    int32_t argument = (function->tensors[i] = inputs[i].handle)->input;
    bool matters = inputs[i].twin != MF_NOWHERE ||
                   (argument != MF_NOWHERE && (inputs[i].is_written || inputs[argument].is_written));
    if (matters && argument != inputs[i].twin) return false;
  }
  return true;
}

/* ---- Arguments that are results of indexing ---- */

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static int64_t last_position(const mf_tensor *part, int axis) {
  const mf_axis_map *map = &part->place.maps[axis];
  return map->axis == MF_NO_AXIS ? map->start : map->start + map->step * (part->place.shape[map->axis] - 1);
}

/* For two parts of one root. Strides that interleave are told apart. */
static bool may_overlap(const mf_tensor *a, const mf_tensor *b) {
  if (a->node->numel == 0 || b->node->numel == 0) return false;
  for (int d = 0; d < a->root_ndim; d++) {
    const mf_axis_map *p = &a->place.maps[d], *q = &b->place.maps[d];
    int64_t p_last = last_position(a, d), q_last = last_position(b, d);
    int64_t period = common_divisor(mf_magnitude(p->step), mf_magnitude(q->step));
    if (mf_larger(p->start, p_last) < mf_smaller(q->start, q_last) ||
        mf_larger(q->start, q_last) < mf_smaller(p->start, p_last) ||
        (period > 1 && (p->start - q->start) % period != 0))
      return false;
  }
  return true;
}

static bool meets_writes(const mf_tensor *part, const mf_trace_input *root) {
  for (int d = 0; d < part->root_ndim; d++) {
    int64_t first = part->place.maps[d].start, last = last_position(part, d);
    if (mf_larger(first, last) < root->written_from[d] || mf_smaller(first, last) > root->written_to[d])
      return false;
  }
  return true;
}

static bool descends_from(const mf_tensor *part, const mf_tensor *ancestor) {
  while (part->parent && part->parent != ancestor) part = part->parent;
  return part->parent != NULL;
}

/* Whether the trace would have gone otherwise, had a write to the part reached the other input at once. */
static bool would_notice(const mf_function *function, size_t written, size_t other) {
  const mf_trace_input *inputs = function->trace.inputs.items;
  mf_tensor *part = function->tensors[written], *x = function->tensors[other];
  if (descends_from(part, x))
    return inputs[other].last_use > inputs[written].first_write ||
           (inputs[other].is_written && (x->parent || meets_writes(part, &inputs[other])));
  return x != part && x->parent && inputs[other].is_written && mf_root_of(x) == mf_root_of(part) &&
         may_overlap(part, x);
}

/* A part is written back only as the call ends, so that one trace serves it wherever it lies. */
static bool check_parts(mf_call *call, const mf_function *function) {
  const mf_trace *trace = &function->trace;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    if (!mf_writes_back(function, i)) continue;
    if (!mf_check_argument(call, mf_root_of(function->tensors[i]), "argument")) return false;
    for (size_t other = 0; other < trace->inputs.count; other++)
      if (would_notice(function, i, other))
        return MF_REFUSE(call, MF_UNSUPPORTED, "{}; pass the whole tensor, and index it inside the function",
                         MF_TEXT("reason",
                                 "the function writes an argument that is part of a tensor, and "
                                 "also writes there in another way, or uses that tensor afterwards"));
  }
  return true;
}

/* ---- Variables ---- */

static bool value_at(mf_call *call, const mf_function *function, const mf_binder *binder,
                     const double *numbers, int64_t *value) {
  if (binder->input != MF_NOWHERE) {
    *value = function->tensors[binder->input]->node->shape[binder->axis];
    return true;
  }
  mf_element number = mf_element_of(numbers[binder->axis]);
  if (!mf_element_fits(&number, MF_I64))
    return MF_REFUSE(call, MF_INTEGER_CONVERSION,
                     "{} gives a variable its value, so it must be a whole number, not {}",
                     MF_TEXT("param", binder->name), MF_NUMBER("value", numbers[binder->axis]));
  *value = (int64_t)numbers[binder->axis];
  return true;
}

static bool refuse_size(mf_call *call, const mf_function *function, const mf_binder *binder, int64_t given,
                        int64_t wanted) {
  const mf_node *node = binder->input == MF_NOWHERE ? NULL : function->tensors[binder->input]->node;
  int ndim = node ? node->ndim : 1;
  int64_t expected[MF_MAX_RANK] = {wanted};
  for (int d = 0; node && d < ndim; d++) expected[d] = d == binder->axis ? wanted : node->shape[d];
  char formula[2 * MF_MAX_NAME];
  mf_size_describe(function->context, &function->trace.recording.symbols, binder->size, formula,
                   sizeof formula);
  return MF_REFUSE(call, MF_SHAPE_MISMATCH, "{} must have {} where `shapes` has {}, not {}",
                   MF_TEXT("operand", binder->name), MF_INT(NULL, wanted), MF_TEXT(NULL, formula),
                   MF_INT(NULL, given), MF_SHAPE("expected", ndim, expected),
                   MF_SHAPE("actual", ndim, node ? node->shape : &given));
}

static bool bind(mf_call *call, const mf_function *function, const mf_binder *binder, int64_t given,
                 int64_t *variables) {
  const mf_variable *variable = &function->trace.recording.symbols.variables[binder->variable];
  int64_t value =
      given >= MF_TOO_LARGE || given <= -MF_TOO_LARGE ? given : (given - binder->offset) / binder->factor;
  variables[binder->variable] = value;
  return (value >= variable->min && value <= variable->max) ||
         MF_REFUSE(
             call, MF_VARIABLE_OUT_OF_RANGE, "{} makes the variable {} equal {}, outside its bounds {} to {}",
             MF_TEXT(NULL, binder->name), MF_TEXT("name", mf_variable_name(function->context, variable)),
             MF_INT("value", value), MF_INT("min", variable->min), MF_INT("max", variable->max));
}

static bool bind_variables(mf_call *call, const mf_function *function, const double *numbers,
                           int64_t *variables) {
  const mf_binder *binders = function->binders.items;
  int64_t given = 0;
  for (size_t i = 0; i < function->binders.count; i++)
    if (!value_at(call, function, &binders[i], numbers, &given) ||
        (binders[i].variable != MF_NOWHERE && !bind(call, function, &binders[i], given, variables)))
      return false;
  for (size_t i = 0; i < function->binders.count; i++) {
    int64_t wanted = mf_size_value(&function->trace.recording, binders[i].size, variables);
    if (value_at(call, function, &binders[i], numbers, &given) && given != wanted)
      return refuse_size(call, function, &binders[i], given, wanted);
  }
  return true;
}

static bool make_checks(mf_call *call, const mf_trace *trace, const double *numbers,
                        const int64_t *variables) {
  const mf_recording *recording = &trace->recording;
  for (size_t i = 0; i < trace->size_checks.count; i++) {
    const mf_size_check *check = &trace->size_checks.items[i];
    if (mf_size_value(recording, check->margin, variables) < 0)
      return check->refuse(mf_blamed(call, check->blame), mf_size_value(recording, check->first, variables),
                           mf_size_value(recording, check->second, variables));
  }
  for (size_t i = 0; i < trace->number_checks.count; i++) {
    const mf_number_check *check = &trace->number_checks.items[i];
    mf_element number = mf_element_of(numbers[check->number]);
    if (!mf_element_fits(&number, check->dtype))
      return mf_check_fits(mf_blamed(call, check->blame), &number, check->dtype, check->param);
  }
  return true;
}

mf_outcome mf_match_arguments(mf_call *call, mf_function *function, const mf_call_arguments *given,
                              int64_t *variables) {
  if (!mf_check_present(call, given, "arguments")) return MF_CALL_FAILED;
  if (given->tensor_count != (int64_t)function->arguments.count ||
      given->number_count != function->number_count)
    return MF_OTHER_SIGNATURE;
  if ((given->tensor_count > 0 && !mf_check_present(call, given->tensors, "tensors")) ||
      (given->number_count > 0 && !mf_check_present(call, given->numbers, "numbers")))
    return MF_CALL_FAILED;
  for (int64_t a = 0; a < given->tensor_count; a++) {
    if (!mf_check_argument(call, given->tensors[a], "argument")) return MF_CALL_FAILED;
    if (given->tensors[a]->context != function->context) return MF_OTHER_SIGNATURE;
  }
  bool matches = match_tensors(function, given->tensors);
  for (int64_t a = 0; a < given->tensor_count; a++) given->tensors[a]->input = MF_NOWHERE;
  if (!matches) return MF_OTHER_SIGNATURE;
  return check_parts(call, function) && bind_variables(call, function, given->numbers, variables) &&
                 make_checks(call, &function->trace, given->numbers, variables)
             ? MF_CALLED
             : MF_CALL_FAILED;
}
