-- "Did you mean". A missing name is nil, as anywhere in Lua, so the hint is worked out from the error that follows.
local lexer = require "moonfuse.command.lexer"
local members = require "moonfuse.command.members"
local mf = require "moonfuse"

local suggest = {}

local MAX_LENGTH = 64

-- What NumPy, PyTorch and Torch7 call things, where our name is no near spelling.
local FOREIGN = {
  arange = "range", array = "tensor", cat = "concat", clamp = "clip", clone = "copy", cmul = "mul", cdiv = "div",
  concatenate = "concat", detach = "stop_gradient", dim = "ndim", divide = "div", index_select = "take", mm = "matmul",
  manual_seed = "seed", multiply = "mul", nElement = "numel", narrow = "slice", power = "pow", rand = "uniform",
  randint = "integers", randn = "normal", randperm = "permutation", ravel = "flatten", subtract = "sub",
  tolist = "totable", view = "reshape",
}

--- Insertions, deletions, replacements and swaps of neighbours.
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = i == 0 and j or math.min(rows[i - 1][j] + 1, row[j - 1] + 1,
        rows[i - 1][j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

--- The key of `choices` that is nearest to `name`, if any is near, and how far it is.
---@param name string
---@param choices table<string, any>
---@return string?, number
function suggest.nearest(name, choices)
  local best, least = nil, math.min(math.floor(#name / 3), 3) + 0.5
  for choice in pairs(#name <= MAX_LENGTH and choices or {}) do
    if math.abs(#choice - #name) <= least and choice ~= name then
      local found = distance(name:lower(), choice:lower())
      if found < least or best and found == least and choice < best then best, least = choice, found end
    end
  end
  return best, least
end

--- The full name of a function that the user looked for in the wrong table, as with `x:relu()`.
local function elsewhere(name)
  if rawget(mf, name) then return "mf." .. name end
  local found
  for group, functions in pairs(mf) do
    local full = type(functions) == "table" and type(functions[name]) == "function" and ("mf.%s.%s"):format(group, name)
    if full and (not found or full < found) then found = full end
  end
  return found
end

local function is_ours(owner)
  for _, group in pairs(mf) do
    if type(group) == "table" and rawequal(group, owner) then return true end
  end
  return rawequal(owner, mf) or mf.is_tensor(owner)
end

local function question(name) return name and ("did you mean %s?"):format(name) end

local function for_member(owner, name)
  local choices = members.of(owner)
  if not is_ours(owner) then return question(suggest.nearest(name, choices)) end
  local ours = FOREIGN[name]
  return question(choices[ours] and ours or elsewhere(ours or name) or suggest.nearest(name, choices))
end

local function for_variable(variables, name) return question(elsewhere(name) or suggest.nearest(name, variables)) end

--- The hint for a path that leads to nil.
---@param variables table<string, any>
---@param keys (string|number)[]
---@return string?
function suggest.for_path(variables, keys)
  for count, key in ipairs(keys) do
    if type(members.follow(variables, keys, count)) == "nil" then
      if type(key) ~= "string" then return nil end
      return count == 1 and for_variable(variables, key) or for_member(members.follow(variables, keys, count - 1), key)
    end
  end
end

local function read_source(source)
  local file = source:find("^@") and io.open(source:sub(2), "rb")
  if not file then return "" end
  -- A pipe cannot be read again, and would block.
  local text = file:seek("set") and file:read("*a")
  file:close()
  return text or ""
end

--- The innermost frame of the user's code, with the variables that it sees in `variables`.
local function failed_frame(variables)
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Slf")
    if not frame then return nil end
    if frame.currentline > 0 and not frame.source:find("^@moonfuse/[^/]*$") then
      for _, get in ipairs { function(i) return debug.getupvalue(frame.func, i) end,
        function(i) local name, value = debug.getlocal(level + 1, i) return name, value end } do
        for i = 1, math.huge do
          local name, value = get(i)
          if not name then break end
          variables[name] = value
        end
      end
      return frame
    end
  end
end

--- What the source indexes with `name`, in the last place up to the end of `line`. False if that is no plain path.
local function owner_in(source, line, name, variables)
  local length = 0
  for _ = 1, line do length = source:find("\n", length + 1, true) or #source end
  local tokens = lexer.tokens(source:sub(1, length))
  for i = #tokens, 3, -1 do
    if tokens[i].text == name and tokens[i - 1].text:find("^[.:]$") then
      local keys = members.path_ending_at(tokens, i - 2)
      return keys and members.follow(variables, keys) or false
    end
  end
  return false
end

--- The hint for an error. It must be called from the message handler, while the stack still stands.
---@param message string
---@param variables? table<string, any> the globals by default
---@param sources? table<string, string> the text of chunks that are not files
---@return string?
function suggest.for_error(message, variables, sources)
  local kind, name = message:match("attempt to [%a ]- (%a+) '([^']+)' %(a nil value%)$")
  variables = members.of(variables or _G)
  local frame = name and failed_frame(variables)
  if not frame then return nil end
  if kind == "global" then return for_variable(variables, name) end
  if kind ~= "field" and kind ~= "method" then return nil end
  local source = sources and sources[frame.source] or read_source(frame.source)
  local owner = owner_in(source, frame.currentline, name, variables)
  return for_member(owner or kind == "method" and members.a_tensor, name)
end

return suggest
