#include "ops/function_match.h"

#include "ops/literal.h"

static bool has_shape(const mf_node *given, const mf_node *traced) {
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
        x->origin != inputs[argument->input].origin || !has_shape(x->node, inputs[argument->input].start))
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
  return bind_variables(call, function, given->numbers, variables) &&
                 make_checks(call, &function->trace, given->numbers, variables)
             ? MF_CALLED
             : MF_CALL_FAILED;
}
