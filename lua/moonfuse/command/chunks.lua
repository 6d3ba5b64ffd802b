-- From typed text to a function: an expression returns its values, and a top-level `local` lasts.
local lexer = require "moonfuse.command.lexer"

local chunks = {}

--- The table that a top-level declaration assigns to instead: `local a, b = f()` runs as `T.a, T.b = f()`.
chunks.DECLARATIONS = "__moonfuse_locals"
local IDENTITY = "__moonfuse_values"

local NESTING = { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1, ["end"] = -1, ["until"] = -1,
  ["{"] = 1, ["}"] = -1 }
local ATTRIBUTES = { const = true, close = true }

local function text_at(tokens, i) return tokens[i] and tokens[i].text end
local function is_name(tokens, i) return tokens[i] and tokens[i].kind == "name" end

--- Sets the texts that replace the tokens of the declaration at `at`, unless it is malformed or unfinished.
local function redirect(tokens, at, texts)
  local first, names, dropped = at + (text_at(tokens, at + 1) == "function" and 2 or 1), {}, { at }
  local i = first - 1
  repeat
    if not is_name(tokens, i + 1) then return end
    names[#names + 1], i = i + 1, i + 2
    if text_at(tokens, i) == "<" and ATTRIBUTES[text_at(tokens, i + 1)] and text_at(tokens, i + 2) == ">" then
      for j = i, i + 2 do dropped[#dropped + 1] = j end
      i = i + 3
    end
  until text_at(tokens, i) ~= ","
  for _, j in ipairs(dropped) do texts[j] = "" end
  for _, j in ipairs(names) do texts[j] = chunks.DECLARATIONS .. "." .. tokens[j].text end
  if first == at + 1 and text_at(tokens, i) ~= "=" then texts[i - 1] = texts[i - 1] .. " = nil " end
end

--- The replacements for top-level declarations, and the place of the last `;` between top-level statements.
local function find_top_level(tokens)
  local texts, depth, separator = {}, 0, nil
  for i, token in ipairs(tokens) do
    if depth == 0 and token.text == "local" then redirect(tokens, i, texts) end
    if depth == 0 and token.text == ";" and i < #tokens then separator = i end
    depth = depth + (NESTING[token.text] or 0)
  end
  return texts, separator
end

--- The source, or its start, with replacements. Every line stays where it was.
local function rewrite(source, tokens, texts)
  local pieces, from = {}, 1
  for i, token in ipairs(tokens) do
    if texts[i] and token.last <= #source then
      pieces[#pieces + 1] = source:sub(from, token.first - 1) .. texts[i]
      from = token.last + 1
    end
  end
  return table.concat(pieces) .. source:sub(from)
end

local function is_unfinished(message, source)
  if message:find("unfinished string near") then return source:find("\\z?$") ~= nil end
  return message:find("near '<eof>'$") ~= nil
end

---@class mf.Chunk
---@field run? function
---@field is_silent? boolean it ends with `;`
---@field problem? string the syntax error, if there is no `run`
---@field is_unfinished? boolean more lines may cure that

---@param source string
---@param name string for messages
---@return mf.Chunk
function chunks.compile(source, name)
  local tokens = lexer.tokens(source)
  local texts, separator = find_top_level(tokens)
  local chunk = { is_silent = text_at(tokens, #tokens) == ";" }
  local problems = {}
  local function try(reading)
    local run, problem = load(reading, "=" .. name, "t")
    problems[#problems + 1] = problem
    chunk.is_unfinished = not run and (chunk.is_unfinished or is_unfinished(problem, source))
    return run
  end

  local function returning(statements, expression_start)
    if not try(statements .. "return " .. source:sub(expression_start)) then return nil end
    -- Not as a tail call, whose frame would be missing from errors.
    local last = chunk.is_silent and tokens[#tokens].first - 1 or #source
    return try(("%sreturn %s(%s\n)"):format(statements, IDENTITY, source:sub(expression_start, last)))
  end

  local split = separator and tokens[separator].last
  chunk.run = returning("", 1)
    or split and returning(rewrite(source:sub(1, split), tokens, texts), split + 1)
    or try(rewrite(source, tokens, texts))
  -- No statement starts with a value or an operator, so the complaint about the expression says more.
  local is_expression = tokens[1] and tokens[1].kind ~= "name" and tokens[1].kind ~= "keyword"
  chunk.problem = not chunk.run and problems[is_expression and 1 or #problems] or nil
  return chunk
end

--- An environment for chunks. It holds their top-level locals, which hide the globals of the same names from them
--- and from no other code.
---@param globals table
---@return table environment, table<string, true> declared
function chunks.environment(globals)
  local environment, declared = {}, {}
  rawset(environment, IDENTITY, function(...) return ... end)
  environment[chunks.DECLARATIONS] = setmetatable({}, {
    __newindex = function(_, name, value)
      declared[name] = true
      rawset(environment, name, value)
    end,
  })
  return setmetatable(environment, {
    __index = function(_, name)
      if not declared[name] then return globals[name] end
    end,
    __newindex = function(_, name, value)
      if declared[name] then rawset(environment, name, value) else globals[name] = value end
    end,
  }), declared
end

return chunks
