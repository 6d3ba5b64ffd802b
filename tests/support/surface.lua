-- The public surface, read from the built product, as the lines of tests/surface.txt. A line is one fact, or
-- `subject | words`, where each word is a fact of its own and more may join.
local ffi = require "ffi"
local mf = require "moonfuse"
local C = require "moonfuse.library"
local codes = require "support.codes"
local props = require "support.wrong.props"
local public = require "support.public"
local samples = require "support.wrong.samples"
local shell = require "support.shell"

local surface = { PATH = "tests/surface.txt" }

local function words_of(text, pattern)
  local set = {}
  for word in text:gmatch(pattern) do set[word] = true end
  return public.sorted_keys(set)
end

-- ---- C ----

local function add_struct(add, name, body)
  add(("c struct %s has %d bytes"):format(name, ffi.sizeof(name)))
  for declaration in body:gmatch(" ?([^;]+);") do
    local base, declarators = declaration:match("^(.-) ([^ ]+,.*)$")
    if not base then base, declarators = declaration:match("^(.*) ([^ ]+)$") end
    for declarator in declarators:gmatch("[^, ]+") do
      local offset = ffi.offsetof(name, declarator:match("[%w_]+"))
      add(("c struct %s has at %4d: %s %s"):format(name, offset, base, declarator))
    end
  end
end

local function add_enum(add, name, body)
  for entry in body:gmatch("[^,]+") do
    local constant = entry:match("[%w_]+")
    -- A count grows with its list.
    if constant and not constant:find("_COUNT$") then
      add(("c enum %s%s = %d"):format(name and name .. " " or "", constant, C[constant]))
    end
  end
end

local function add_c(add)
  local text = require("moonfuse.declarations"):gsub("%s+", " ")
  local function take(pattern, add_type)
    text = text:gsub(pattern, function(body, name)
      add_type(add, name, body)
      return ""
    end)
  end
  take("typedef struct [%w_]+ {(.-)} ([%w_]+);", add_struct)
  take("typedef enum [%w_]+ {(.-)} ([%w_]+);", add_enum)
  take("enum {(.-)};", add_enum)
  for declaration in text:gmatch(" *([^;]+);") do
    local name = not declaration:find("^typedef") and declaration:match("([%w_]+)%(")
    -- Looking up a symbol that the library lacks throws.
    add(name and C[name] and ("c function %s: %s"):format(name, declaration) or "c " .. declaration)
  end
  for name in shell.read("src/moonfuse.h"):gmatch("\n#define (MF_[%u_]+)%(X%)") do add("c macro " .. name) end
end

-- ---- Lua ----

--- The values that an option says it has, if it is a choice. Every `dtype` has those of astype.
local function choices(f, sample, position, key)
  local arguments = { sample.make() }
  if key then arguments[position][key] = print else arguments[position] = print end
  local _, err = pcall(f, unpack(arguments))
  return words_of(mf.is_error(err) and tostring(err.fields.expected):match("^one of (.*)") or "", "[%w_]+")
end

local function add_function(add, name, f)
  local list, facts = samples.of(name), {}
  local arity = samples.arity(f, assert(list[1], name .. " has no sample in tests/support/wrong/samples.lua"))
  for position = 1, arity or 0 do facts["#" .. position] = true end
  facts["..."], facts.method = not arity or nil, rawequal(mf.ones(1)[name:match("^mf%.(.*)") or ""], f) or nil
  for _, sample in ipairs(list) do
    for position = 1, select("#", sample.make()) do
      for _, key in ipairs(samples.options(f, sample, position)) do
        local values = key ~= "dtype" and choices(f, sample, position, key) or {}
        facts[key .. "="] = true
        for _, value in ipairs(values) do facts[key .. "=" .. value] = true end
      end
    end
  end
  add("lua " .. name, public.sorted_keys(facts))
end

local OPERATORS = { "a+a", "a-a", "a*a", "a/a", "a%a", "a^a", "-a", "#a", "a..a", "a[1]", "a(1)" }

local function add_operators(add, kind, object)
  local accepted = {}
  for _, operator in ipairs(OPERATORS) do
    local succeeded, result = pcall(loadstring("local a = ... return " .. operator), object)
    if succeeded and type(result) ~= "nil" then accepted[#accepted + 1] = operator end
  end
  add(("lua operators of %s"):format(kind), accepted)
end

local function add_lua(add)
  for name, value in pairs(public.values()) do
    if type(value) == "function" then add_function(add, name, value) else add("lua " .. name) end
  end
  for kind, make in pairs(public.objects) do add_operators(add, kind, make()) end
  add_operators(add, "tensor", mf.ones(1))
  mf.compile(function(n) add_operators(add, "variable", n) end, { shapes = { props.names.n } })(1)
  add("lua dtypes", choices(mf.astype, samples.of("mf.astype")[1], 2))
  for what, result in pairs {
    ["an error"] = select(2, pcall(mf.zeros, -1)), ["mf.stats"] = mf.stats(),
    ["a row of mf.profile"] = mf.profile(mf.matmul, mf.tensor { { 1 } }, { { 1 } })[1],
    ["the state of sgd"] = public.objects.optimizer():state(),
    ["the state of adam"] = mf.optim.adam(mf.ones(1)):state(),
  } do
    add("lua keys of " .. what, public.sorted_keys(result))
  end
  for code, fields in pairs(codes.fields) do add("error " .. code, fields) end
end

-- ---- The command, the environment and Julia ----

local function add_command(add, command)
  local function run(arguments) return shell.run(shell.quote(command) .. " " .. arguments) end
  for line in run("--help").stdout:gmatch("\n  (%-.-)  ") do
    for flag in line:gmatch("%-[%w-]*") do
      assert(run("--version " .. flag .. " cpu").status == 0, flag .. " is refused")
      add("flag " .. flag .. (line:match(" %u+$") or ""))
    end
  end
  local quoted = [['"(MOONFUSE_[A-Z_]+|CUDA_(HOME|PATH)|XDG_[A-Z_]+|NO_COLOR)"']]
  for _, name in ipairs(words_of(shell.run("grep -rhoE " .. quoted .. " src lua julia/src").stdout, "[%u_]+")) do
    add("environment " .. name)
  end
end

--- From the source, so that no Julia is needed. Its own tests check that each name is defined.
local function add_julia(add)
  local source = shell.read("julia/src/Moonfuse.jl"):gsub(",\n", ",")
  for keyword, names in source:gmatch("\n(%l+) ([^\n]*)") do
    for name in ((keyword == "export" or keyword == "public") and names or ""):gmatch("[^, ]+") do
      add("julia " .. name, { keyword == "export" and "exported" or nil })
    end
  end
end

--- The product's lines, sorted. `command` is the path of `moonfuse`.
function surface.lines(command)
  local lines = {}
  local function add(subject, words)
    lines[subject .. (words and words[1] and " | " .. table.concat(words, " ") or "")] = true
  end
  props.names.folder = "/dev/null"
  for _, add_part in ipairs { add_c, add_lua, add_command, add_julia } do add_part(add, command) end
  return public.sorted_keys(lines)
end

--- The lines of the record, without its comments.
function surface.recorded()
  local lines = {}
  for line in shell.read(surface.PATH):gmatch("[^\n]+") do lines[#lines + 1] = not line:find("^#") and line or nil end
  return lines
end

local function facts_of(lines)
  local facts = {}
  for _, line in ipairs(lines) do
    local subject, words = line:match("^(.-) | (.*)$")
    facts[subject or line] = true
    for word in (words or ""):gmatch("%S+") do facts[subject .. " | " .. word] = true end
  end
  return facts
end

--- The facts that `lines` have and `others` lack.
function surface.missing(lines, others)
  local facts = facts_of(lines)
  for fact in pairs(facts_of(others)) do facts[fact] = nil end
  return public.sorted_keys(facts)
end

return surface
