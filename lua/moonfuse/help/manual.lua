-- The help for every public name, which `?` shows and scripts/make-docs.lua turns into docs/reference.md.
--
-- Each topic is a module that returns text of this form:
--
--   # Title
--   | What holds for the whole topic.
--
--   mf.name(signature)              one or more lines; a method is written `buffer:name(...)`
--     The description.
--     > code                        the example, which the tests run
--     > expression --> its value    and compare, to three digits
local mf = require "moonfuse"
local members = require "moonfuse.command.members"

local manual = {}

local TOPICS = { "create", "inspect", "arithmetic", "compare", "reduce", "move", "random", "fft", "nn", "gradients",
  "compile", "runtime", "files", "explicit", "host_data" }

---@class mf.HelpEntry
---@field name string such as "mf.nn.conv2d" or "buffer:write"
---@field signatures string[]
---@field description string[] lines
---@field example string[] lines
---@field is_tensor_method boolean

---@class mf.HelpTopic
---@field key string
---@field title string
---@field introduction string[] lines
---@field entries mf.HelpEntry[]

---@type mf.HelpTopic[]
manual.topics = {}
---@type table<string, mf.HelpEntry>
manual.entries = {}

local function add_entry(topic, signature)
  local name = signature:match("^[%w_.:]+")
  assert(name and not manual.entries[name], "malformed or repeated help: " .. signature)
  local entry = { name = name, signatures = {}, description = {}, example = {},
    is_tensor_method = members.of_tensors[name:match("^mf%.(.*)")] ~= nil }
  manual.entries[name], topic.entries[#topic.entries + 1] = entry, entry
  return entry
end

local function parse(key, text)
  local topic, entry = { key = key, title = text:match("^# ([^\n]+)"), introduction = {}, entries = {} }, nil
  for line in text:gmatch("\n([^\n]*)") do
    if line == "" then
      entry = nil
    elseif line:find("^| ") then
      table.insert(topic.introduction, line:sub(3))
    elseif line:find("^%S") then
      entry = entry or add_entry(topic, line)
      table.insert(entry.signatures, line)
    else
      local code = line:match("^  > (.*)")
      table.insert(assert(entry, line)[code and "example" or "description"], code or line:sub(3))
    end
  end
  return topic
end

for i, key in ipairs(TOPICS) do manual.topics[i] = parse(key, (require("moonfuse.help." .. key))) end

--- The full name of every value in the module. A table of functions, such as `mf.nn`, stands for what it holds.
---@return table<string, any>
function manual.public_values()
  local values = {}
  for name, value in pairs(mf) do
    if type(value) == "table" and type(select(2, next(value))) == "function" then
      for inner, member in pairs(value) do values[("mf.%s.%s"):format(name, inner)] = member end
    else
      values["mf." .. name] = value
    end
  end
  return values
end

return manual
