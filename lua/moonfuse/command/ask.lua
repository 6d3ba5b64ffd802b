-- What `?` answers.
local ffi = require "ffi"
local C = require "moonfuse.library"
local complete = require "moonfuse.command.complete"
local manual = require "moonfuse.help.manual"
local members = require "moonfuse.command.members"
local mf = require "moonfuse"
local suggest = require "moonfuse.command.suggest"

local ask = {}

local MAX_WIDTH = 100

local OVERVIEW = [[
Type Lua. An expression prints its value, unless it ends with ";", and _ is the last one.

  ?NAME       help for a function, method or error code, such as ?mf.nn.conv2d or ?x:sum
  ?TOPIC      the names in a topic
  :time CODE  runs CODE, evaluates its results and shows the time taken
  :quit       leaves, as Ctrl-D does
  Tab         completes a name
  Ctrl-R      searches the history
  Ctrl-C      stops what is running, or drops what is being typed

Topics:]]

local function paragraph(lines, width)
  local wrapped = {}
  for word in table.concat(lines, " "):gsub("%[([^%]]+)%]%([%w-]+%.md[^)]*%)", "%1"):gmatch("%S+") do
    if wrapped[1] and #wrapped[#wrapped] + #word + 1 < math.min(width, MAX_WIDTH) then
      wrapped[#wrapped] = wrapped[#wrapped] .. " " .. word
    else
      wrapped[#wrapped + 1] = "  " .. word
    end
  end
  return table.concat(wrapped, "\n")
end

local function entry_text(entry, paint, width)
  local heading = paint("strong", table.concat(entry.signatures, "\n"))
  return ("%s%s\n%s\n\n    %s"):format(heading, entry.is_tensor_method and paint("faint", "  (also a method)") or "",
    paragraph(entry.description, width), table.concat(entry.example, "\n    "))
end

local function sorted_keys(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function overview(width)
  local keys = {}
  for i, topic in ipairs(manual.topics) do keys[i] = topic.key end
  return OVERVIEW .. "\n" .. paragraph(keys, width)
end

local function topic_text(key, paint, width)
  for _, topic in ipairs(manual.topics) do
    if topic.key == key then
      local names = {}
      for i, entry in ipairs(topic.entries) do names[i] = entry.name end
      return ("%s\n%s\n\n%s"):format(paint("strong", topic.title), paragraph(topic.introduction, width),
        complete.columns(names, width))
    end
  end
end

local function error_text(name, paint, width)
  if not mf.errors[name] then return nil end
  local fields = ("op " .. ffi.string(C.mf_code_fields(C["MF_" .. name]))):gsub(" $", ""):gsub(" ", ", ")
  return paint("strong", name) .. "\n" .. paragraph({ mf.errors[name] .. ". Fields:", fields }, width)
end

--- The entries for an object's method: those of each kind that has all of the object's methods.
local function entries_of_method(object, name)
  local found = {}
  for full, entry in pairs(manual.entries) do
    local kind = full:match("^(.*:)" .. name .. "$")
    for method in pairs(kind and members.of(object) or {}) do
      if kind and not manual.entries[kind .. method] then kind = nil end
    end
    found[full] = kind and entry
  end
  return found
end

local function entries_of_path(keys, variables)
  local value, found = members.follow(variables, keys), {}
  if type(value) ~= "function" then return found end
  for name, public in pairs(manual.public_values()) do
    if rawequal(public, value) then found[name] = manual.entries[name] end
  end
  local owner = members.follow(variables, keys, #keys - 1)
  return not next(found) and type(owner) == "userdata" and entries_of_method(owner, keys[#keys]) or found
end

local function last_word(name) return name:match("[%w_]*$") end

local function entries_ending_in(word)
  local found = {}
  for name, entry in pairs(manual.entries) do found[name] = last_word(name) == word and entry or nil end
  return found
end

local function entries_text(entries, paint, width)
  local texts = {}
  for i, name in ipairs(sorted_keys(entries)) do texts[i] = entry_text(entries[name], paint, width) end
  return texts[1] and table.concat(texts, "\n\n")
end

local function contents_text(value, width)
  local names = sorted_keys(members.of(value))
  return names[1] and complete.columns(names, width)
end

local function complaint(question)
  local words = {}
  for name in pairs(manual.entries) do words[last_word(name)] = true end
  local nearest = suggest.nearest(last_word(question), words)
  local hint = nearest and ("; did you mean %s?"):format(table.concat(sorted_keys(entries_ending_in(nearest)), " or "))
  return ("there is no help for %s%s"):format(question, hint or "")
end

--- The text to show, or nil and a complaint.
---@param question string
---@param variables table<string, any>
---@param paint mf.Paint
---@param width integer
---@return string?, string?
function ask.answer(question, variables, paint, width)
  question = question:gsub("%s*%(.*", "")
  if question == "" then return overview(width) end
  local keys = members.path(question) or {}
  local text = entries_text({ manual.entries[question] }, paint, width)
    or error_text(question, paint, width)
    or keys[1] and entries_text(entries_of_path(keys, variables), paint, width)
    or topic_text(question, paint, width)
    or keys[1] and contents_text(members.follow(variables, keys), width)
    or entries_text(entries_ending_in(last_word(question)), paint, width)
  if text then return text end
  return nil, complaint(question)
end

return ask
