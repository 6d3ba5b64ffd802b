-- The text of a tensor: nested rows in aligned columns, with the middle of long axes left out.
local ffi = require "ffi"
local C = require "moonfuse.library"
local contents = require "moonfuse.contents"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local format = require "moonfuse.format"
local operands = require "moonfuse.operands"
local selectors = require "moonfuse.selectors"

local printing = {}

local PREFIX = "tensor("
local LINE_WIDTH = 100
local MAX_SHOWN_WHOLE = 1000 -- a tensor of more elements is summarised
local MAX_SHOWN_SUMMARY = 1500
local EDGE = 3 -- entries kept at each end of a long axis; fewer if the summary would be too large
local DIGITS_IN_COLUMNS, DIGITS_ALONE = 9, 17

local function count_shown(shape, edge)
  local count = 1
  for _, size in ipairs(shape) do count = count * math.min(size, 2 * edge) end
  return count
end

local function choose_edge(shape)
  if count_shown(shape, math.huge) <= MAX_SHOWN_WHOLE then return math.huge end
  local edge = EDGE
  while edge > 1 and count_shown(shape, edge) > MAX_SHOWN_SUMMARY do edge = edge - 1 end
  return edge
end

--- Cuts each long axis down to its last `edge` entries followed by its first. A roll and a slice make one view,
--- so only those entries are computed; joining two slices could make the runtime store the whole tensor.
local function keep_edges(pointer, shape, edge)
  for axis, size in ipairs(shape) do
    if size > 2 * edge then
      local shifts, axes = ffi.new("int64_t[1]", edge), ffi.new("int64_t[1]", axis)
      pointer = operands.temporary(C.mf_roll(pointer, shifts, axes, 1, errors.report))
      pointer = operands.temporary(C.mf_slice(pointer, axis, selectors.range(1, 2 * edge), errors.report))
    end
  end
  return pointer
end

--- Appends the elements to `values` in the order in which they are printed.
local function flatten(values, nested, shape, axis, edge)
  if axis > #shape then
    values[#values + 1] = nested
    return values
  end
  local first = shape[axis] > 2 * edge and edge or 0
  for i = 0, #nested - 1 do flatten(values, nested[(first + i) % #nested + 1], shape, axis + 1, edge) end
  return values
end

local function wrap_row(items, indent)
  local pieces, column = { items[1] }, #indent + #items[1]
  for i = 2, #items do
    local fits = column + #", " + #items[i] + #"," <= LINE_WIDTH
    pieces[i] = (fits and ", " or ",\n" .. indent) .. items[i]
    column = (fits and column + #", " or #indent) + #items[i]
  end
  return table.concat(pieces)
end

--- The bracketed text of the block that is number `block`, from 0, among those that start at `axis`.
local function lay_out(texts, shape, edge, axis, block)
  if axis > #shape then return texts[block + 1] end
  local items, shown = {}, math.min(shape[axis], 2 * edge)
  for i = 1, shown do items[i] = lay_out(texts, shape, edge, axis + 1, block * shown + i - 1) end
  if shown < shape[axis] then table.insert(items, edge + 1, "...") end
  local indent = (" "):rep(#PREFIX + axis)
  if axis == #shape then return "[" .. wrap_row(items, indent) .. "]" end
  return "[" .. table.concat(items, "," .. ("\n"):rep(#shape - axis) .. indent) .. "]"
end

local function elements_text(pointer, shape, dtype)
  local edge = choose_edge(shape)
  local texts = {}
  local values = flatten({}, contents.elements(keep_edges(pointer, shape, edge)), shape, 1, edge)
  for i, value in ipairs(values) do
    texts[i] = format.element(value, dtype, #values == 1 and DIGITS_ALONE or DIGITS_IN_COLUMNS)
  end
  format.align(texts, dtype)
  return lay_out(texts, shape, edge, 1, 0)
end

---@param x mf.Tensor
---@return string
function printing.text(x)
  local pointer = operands.handle(x, "x")
  local shape, dtype, sizes = contents.shape(pointer), dtypes.name_of(pointer), {}
  for axis, size in ipairs(shape) do
    sizes[axis] = type(size) == "number" and ("%.0f"):format(size) or tostring(size)
  end
  local elements = C.mf_tensor_is_traced(pointer) and "traced" or contents.numel(pointer) == 0 and "[]"
  local text = PREFIX .. (elements or elements_text(pointer, shape, dtype)) .. ","
  local details = ("shape=[%s], dtype=%s, device=%s)"):format(
    table.concat(sizes, ", "), dtype, contexts.name(C.mf_tensor_context(pointer)))
  local last_line = text:reverse():match("^[^\n]*")
  return text .. (#last_line + #" " + #details <= LINE_WIDTH and " " or "\n" .. (" "):rep(#PREFIX)) .. details
end

return printing
