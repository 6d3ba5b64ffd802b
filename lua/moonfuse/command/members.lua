-- What names lead to, found without running any of the user's code: no `__index` function is ever called.
local mf = require "moonfuse"
local handles = require "moonfuse.handles"
local lexer = require "moonfuse.command.lexer"

local members = {}

local MAX_INHERITANCE = 20

--- The methods of a tensor, by name.
---@type table<string, function>
members.of_tensors = {}

--- Stands for any tensor, and belongs to no device.
members.a_tensor = handles.Handle()
for name in pairs(mf) do members.of_tensors[name] = members.a_tensor[name] end

--- Everything that `value.name` can find, by name.
---@param value any
---@return table<string, any>
function members.of(value)
  if mf.is_tensor(value) then return members.of_tensors end
  local found = {}
  for _ = 1, MAX_INHERITANCE do
    if type(value) == "table" then
      for key, member in next, value do
        if type(key) == "string" and type(found[key]) == "nil" then found[key] = member end
      end
    end
    local metatable = debug.getmetatable(value)
    -- An object of ours whose `__index` is a function lists its methods beside it.
    value = metatable and (type(value) == "userdata" and rawget(metatable, "methods") or rawget(metatable, "__index"))
    if type(value) ~= "table" then break end
  end
  return found
end

local function literal(token)
  if token.kind == "number" then return tonumber(token.text) end
  return token.kind == "string" and token.text:match("^[\"']([^\\]*)[\"']$") or nil
end

--- The keys of the path, such as `a.b[2]:c`, that ends with `tokens[last]`, and the place of its first token.
--- Nothing if there is none, or it starts from a call or the like.
---@param tokens mf.Token[]
---@param last integer
---@return (string|number)[]? keys, integer? first
function members.path_ending_at(tokens, last)
  local keys = {}
  while tokens[last] do
    local token, before = tokens[last], tokens[last - 1]
    if token.kind == "name" then
      table.insert(keys, 1, token.text)
      if not (before and before.text:find("^[.:]$")) then return keys, last end
      last = last - 2
    elseif token.text == "]" and last > 2 and tokens[last - 2].text == "[" and literal(before) then
      table.insert(keys, 1, literal(before))
      last = last - 3
    else
      break
    end
  end
end

--- The keys of a text that is one path and nothing else.
---@param text string
---@return (string|number)[]?
function members.path(text)
  local tokens = lexer.tokens(text)
  local keys, first = members.path_ending_at(tokens, #tokens)
  return first == 1 and keys or nil
end

--- The value at the end of a path, or of its first `count` keys.
---@param variables table<string, any>
---@param keys (string|number)[]
---@param count? integer
---@return any
function members.follow(variables, keys, count)
  local value = variables
  for i = 1, count or #keys do
    if type(keys[i]) == "string" then
      value = members.of(value)[keys[i]]
    elseif mf.is_tensor(value) then
      value = members.a_tensor
    elseif type(value) == "table" then
      value = rawget(value, keys[i])
    else
      return nil
    end
  end
  return value
end

return members
