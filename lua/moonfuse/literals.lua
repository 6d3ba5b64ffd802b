-- Lays out a number, a boolean or nested lists of them as a row-major array that holds each value exactly.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local sizes = require "moonfuse.sizes"

local literals = {}

-- Lists that share their rows can describe far more elements than they take memory.
local MAX_ELEMENTS = 1e8

local EXPECTED = "a tensor, a number, a boolean or nested lists of them"

---@type table<integer, any>
local ARRAY_TYPES = {
  [C.MF_BOOL] = ffi.typeof("bool[?]"),
  [C.MF_I64] = ffi.typeof("int64_t[?]"),
  [C.MF_U64] = ffi.typeof("uint64_t[?]"),
  [C.MF_F64] = ffi.typeof("double[?]"),
  [C.MF_C128] = ffi.typeof("complex double[?]"),
}

--- What a walk over the data has met.
---@class mf.Survey
---@field data any
---@field param string
---@field shape integer[]
---@field tensor? any the first tensor or symbolic size, which ends the walk
---@field boolean? boolean
---@field number? boolean
---@field signed? boolean
---@field unsigned? boolean
---@field complex? boolean
---@field negative? boolean
---@field above_i64? boolean
---@field needs_float? boolean

--- Fails if lists nest deeper than a tensor's axes, as cyclic ones do. `deepest` spares repeated visits.
local function check_nesting(value, depth, deepest)
  if type(value) ~= "table" or (deepest[value] or 0) >= depth then return end
  errors.check_limit("nesting", depth, C.MF_MAX_RANK)
  deepest[value] = depth
  for _, item in entries(value) do check_nesting(item, depth + 1, deepest) end
end

local function describe_length(length) return length and "a list of " .. length or "a single value" end

local function fail_ragged(survey, depth, value)
  check_nesting(survey.data, 1, {})
  local size, length = survey.shape[depth], type(value) == "table" and #value
  errors.fail("INVALID_DIMENSION", { dim = length or 0 },
    ("%s is ragged: expected %s, got %s"):format(survey.param, describe_length(size), describe_length(length)))
end

--- The shape that the first entry at each depth implies.
local function leading_shape(data, param)
  local shape, elements = {}, 1
  while type(data) == "table" do
    errors.check_limit("nesting", #shape + 1, C.MF_MAX_RANK)
    shape[#shape + 1] = arguments.length(data, param, EXPECTED)
    elements = elements * #data
    errors.check_limit("elements in a table", elements, MAX_ELEMENTS)
    data = rawget(data, 1)
  end
  return shape, elements
end

local function note_element(survey, value)
  local kind = type(value)
  if kind == "number" then
    survey.number = true
    if value ~= math.floor(value) or value < -2 ^ 63 or value >= 2 ^ 64 then survey.needs_float = true end
  elseif kind == "boolean" then
    survey.boolean = true
    return
  else
    local cdata_kind = arguments.cdata_kind(value)
    if not cdata_kind then return arguments.reject(survey.param, value, EXPECTED) end
    survey[cdata_kind] = true
    if cdata_kind == "complex" then return end
  end
  if value < 0 then
    survey.negative = true
  elseif (kind == "number" and value >= 2 ^ 63) or (kind == "cdata" and value >= 0x8000000000000000ULL) then
    survey.above_i64 = true
  end
end

local function visit(survey, value, depth)
  local size = survey.shape[depth]
  if type(value) == "table" then
    if arguments.length(value, survey.param, EXPECTED) ~= size then fail_ragged(survey, depth, value) end
    for i = 1, size do
      visit(survey, value[i], depth + 1)
      if survey.tensor then return end
    end
  elseif handles.is_tensor(value) or sizes.formula(value) then
    survey.tensor = value
  else
    note_element(survey, value)
    if size then fail_ragged(survey, depth, value) end
  end
end

local function choose_storage(survey)
  if survey.complex then return C.MF_C128 end
  if not (survey.signed or survey.unsigned) then
    return survey.boolean and not survey.number and C.MF_BOOL or C.MF_F64
  end
  if survey.needs_float or (survey.negative and survey.above_i64) then return C.MF_F64 end
  return (survey.above_i64 or (survey.unsigned and not survey.negative)) and C.MF_U64 or C.MF_I64
end

--- Copies the elements under `value` to `array` from offset `at`, and returns the offset after them.
local function copy_elements(array, at, value, ndim)
  if ndim == 0 then
    array[at] = type(value) == "boolean" and (value and 1 or 0) or value
    return at + 1
  end
  for i = 1, #value do at = copy_elements(array, at, value[i], ndim - 1) end
  return at
end

--- Checks `data`, and gives what `make` needs. A survey that met a tensor is incomplete.
---@param data any
---@param param string
---@return mf.Survey survey, integer elements
function literals.survey(data, param)
  local shape, elements = leading_shape(data, param)
  local survey = { data = data, param = param, shape = shape }
  visit(survey, data, 1)
  return survey, elements
end

--- A new literal, which the caller releases.
---@param context mf.Context
---@param survey mf.Survey
---@param elements integer
---@return mf.Pointer
function literals.make(context, survey, elements)
  local storage = choose_storage(survey)
  local array = ARRAY_TYPES[storage](elements)
  copy_elements(array, 0, survey.data, #survey.shape)
  local shape, ndim = arguments.integers(survey.shape, survey.param)
  return errors.check(C.mf_literal(context, array, storage, shape, ndim, errors.report))
end

return literals
