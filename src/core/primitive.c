#include "core/primitive.h"

#define PRIMITIVE_ROW(constant, name, arity, rule, cost) {#name, arity, rule, cost},
const mf_primitive_row mf_primitives[MF_PRIMITIVE_COUNT] = {{"none", 0, 0, 0}, MF_PRIMITIVES(PRIMITIVE_ROW)};
