-- The prompt: read, run, print. src/cli/prompt.c gives it the terminal.
local chunks = require "moonfuse.command.chunks"
local complete = require "moonfuse.command.complete"
local failure = require "moonfuse.command.failure"
local members = require "moonfuse.command.members"
local mf = require "moonfuse"
local show = require "moonfuse.command.show"
local suggest = require "moonfuse.command.suggest"

local repl = {}

---@class mf.Console
--- `read` gives a line, or several that were pasted; false after Ctrl-C; or nil at the end.
---@field read fun(prompt: string, complete: function): string|false|nil
---@field arm fun() lets Ctrl-C stop the user's code
---@field disarm fun(): boolean ends that, and tells whether it came
---@field columns fun(): integer
---@field input_is_terminal boolean
---@field output_is_terminal boolean
---@field errors_is_terminal boolean

---@alias mf.Paint fun(style: "strong"|"faint"|"error"|"prompt", text: string): string

local STYLES = { strong = "1", faint = "2", error = "1;31", prompt = "1;32" }
-- Words from other prompts, which stand for commands unless they are variables.
local HABITS = { exit = "quit", help = "help", quit = "quit" }
local stdout, stderr, jit_off, eval, sync, clock = io.stdout, io.stderr, jit.off, mf.eval, mf.sync, mf.clock

---@return mf.Paint
local function painter(is_terminal)
  local is_plain = not is_terminal or (os.getenv("NO_COLOR") or "") ~= "" or os.getenv("TERM") == "dumb"
  return function(style, text) return is_plain and text or ("\27[%sm%s\27[0m"):format(STYLES[style], text) end
end

local function pack(...) return { n = select("#", ...), ... } end

---@class mf.Session
---@field console mf.Console
---@field environment table that of typed code
---@field declared table<string, true> the names of top-level locals
---@field sources table<string, string> what was typed, by the chunk's source
---@field count integer of inputs
---@field pasted string[] the lines of a paste that have yet to run
---@field paint mf.Paint
---@field paint_error mf.Paint
---@field has_failed boolean
local Session = {}
Session.__index = Session

--- Every variable that typed code sees.
function Session:variables()
  local variables = members.of(_G)
  for name in pairs(self.declared) do variables[name] = rawget(self.environment, name) end
  return variables
end

--- Gives what `mf.Console.read` does, a line at a time.
function Session:read(prompt)
  if self.pasted[1] then return table.remove(self.pasted, 1) end
  local console = self.console
  local paint = console.output_is_terminal and self.paint or self.paint_error
  local shown = console.input_is_terminal and paint("prompt", prompt):gsub("\27.-m", "\1%0\1") .. " " or ""
  local line = console.read(shown, function(typed) return complete.line(typed, self:variables(), console.columns()) end)
  if not line and console.input_is_terminal then stderr:write("\n") end
  if not line then return line end
  for part in (line .. "\n"):gmatch("(.-)\n") do self.pasted[#self.pasted + 1] = part end
  return table.remove(self.pasted, 1)
end

--- Whether the rest of a paste belongs to the code before it, since it starts as no statement can.
function Session:is_continued()
  for _, line in ipairs(self.pasted) do
    if line:find("%S") and not line:find("^%s*%-%-") then
      local word = line:match("^%s*([%w_]+)")
      if word then return word == "and" or word == "or" end
      if complete.COMMANDS[line:match("^%s*:(%a+)%f[%s%z]")] then return false end
      -- Unless it is indented, a minus starts an expression to print.
      return line:find("^%s*[+*/%%^:<>=~,]") or line:find("^%s+%-") or line:find("^%s*%.%D")
    end
  end
  return false
end

function Session:report(caught, hint, frames)
  local title, message, fields = failure.parts(caught, self.console.columns())
  local lines = { self.paint_error("error", title .. ":") .. " " .. message, unpack(fields) }
  for _, frame in ipairs(frames or {}) do lines[#lines + 1] = self.paint_error("faint", frame) end
  lines[#lines + 1] = hint and self.paint_error("strong", hint)
  stdout:flush()
  stderr:write(table.concat(lines, "\n  "), "\n")
  -- As in a script, nothing runs after an error.
  self.has_failed, self.pasted = true, {}
end

--- Runs `action` where Ctrl-C can stop it, and reports its failure.
function Session:guard(action, name, source)
  local hint, frames
  self.console.arm()
  local succeeded, caught = xpcall(action, function(raised)
    -- After a stack overflow there may be no room for these.
    pcall(function()
      frames = failure.frames("=" .. name, not source:find("\n"))
      hint = type(raised) == "string" and suggest.for_error(raised, self:variables(), self.sources) or nil
    end)
    return raised
  end)
  local was_interrupted = self.console.disarm()
  -- The terminal has echoed ^C.
  if was_interrupted then stderr:write("\n") end
  if not succeeded then self:report(was_interrupted and failure.INTERRUPTED or caught, hint, frames) end
end

function Session:print(results)
  local texts, width = {}, self.console.columns()
  for i = 1, results.n do texts[i] = show.value(results[i], width) end
  local line = table.concat(texts, "\t")
  stdout:write(line:find("\n") and table.concat(texts, "\n") or line, "\n")
end

function Session:explain_nil(source)
  local keys = members.path(source)
  local hint = keys and suggest.for_path(self:variables(), keys)
  if not hint then return end
  stdout:flush()
  stderr:write("  ", self.paint_error("strong", hint), "\n")
end

local function duration(seconds)
  if seconds >= 1 then return ("%.2f s"):format(seconds) end
  return seconds >= 1e-3 and ("%.2f ms"):format(seconds * 1e3) or ("%.0f us"):format(seconds * 1e6)
end

local function counted(count, one, several) return ("%d %s"):format(count, count == 1 and one or several) end

--- Work is lazy, so the time includes evaluating the results and waiting for them.
local function timed(run)
  local before = mf.stats()
  sync()
  local start = clock()
  local results = pack(run())
  for i = 1, results.n do
    if type(results[i]) == "table" or mf.is_tensor(results[i]) then eval { results[i] } end
  end
  sync()
  local seconds, after = clock() - start, mf.stats()
  return results, ("time: %s, %s, %s"):format(duration(seconds),
    counted(after.launches - before.launches, "launch", "launches"),
    counted(after.compiles - before.compiles, "compile", "compiles"))
end

function Session:execute(chunk, source, is_timed)
  setfenv(chunk.run, self.environment)
  -- A compiled loop calls no hook, so Ctrl-C could not stop it.
  if self.console.input_is_terminal then jit_off(chunk.run, true) end
  local results, timing
  if is_timed then results, timing = timed(chunk.run) else results = pack(chunk.run()) end
  if results.n > 0 then
    if type(results[1]) ~= "nil" then self.environment[chunks.DECLARATIONS]._ = results[1] end
    if not chunk.is_silent then self:print(results) end
    if results.n == 1 and type(results[1]) == "nil" then self:explain_nil(source) end
  end
  if timing then stdout:write(self.paint("faint", timing), "\n") end
end

--- Reads the rest of the code that starts with `source`, and runs it. False at the end of input.
function Session:run(source, is_timed)
  self.count = self.count + 1
  local name = ("[%d]"):format(self.count)
  local chunk = chunks.compile(source, name)
  while chunk.is_unfinished or chunk.run and self:is_continued() do
    local line = self:read("...")
    if line == false then return true end
    if not line then
      self:report(chunk.problem)
      return self.console.input_is_terminal
    end
    source = source .. "\n" .. line
    chunk = chunks.compile(source, name)
  end
  self.sources["=" .. name] = source
  if chunk.run then
    self:guard(function() self:execute(chunk, source, is_timed) end, name, source)
  else
    self:report(chunk.problem)
  end
  return true
end

function Session:help(topic)
  local ask = require "moonfuse.command.ask"
  local text, problem = ask.answer(topic, self:variables(), self.paint, self.console.columns())
  if text then stdout:write(text, "\n") else self:report(problem) end
end

--- Takes the first line of an input. False when the session is over.
function Session:take(line)
  local command, rest = line:match("^%s*:(%a+)%s*(.-)%s*$")
  local word = line:match("^%s*(%a+)%s*$") or line:match("^%s*(%a+)%(%)%s*$")
  if HABITS[word] and type(self:variables()[word]) == "nil" then command, rest = HABITS[word], "" end
  local topic = line:match("^%s*%?%s*(.-)%s*$") or line:match("^%s*([%w_.:]+)%?%s*$")
  if topic or command == "help" then
    self:help(topic or rest)
  elseif command == "quit" then
    return false
  elseif command == "time" and rest ~= "" then
    return self:run(rest, true)
  elseif command then
    self:report("the commands are :time CODE, :help and :quit")
  elseif line:find("%S") and not line:find("^#!") then
    return self:run(line, false)
  end
  return true
end

--- Runs until the input ends. Gives false if it was piped and some of it failed.
---@param console mf.Console
---@return boolean
function repl.run(console)
  local environment, declared = chunks.environment(_G)
  local session = setmetatable({
    console = console, environment = environment, declared = declared, sources = {}, count = 0, pasted = {},
    has_failed = false, paint = painter(console.output_is_terminal), paint_error = painter(console.errors_is_terminal),
  }, Session)
  if console.input_is_terminal then
    stderr:write(("Moonfuse %s. Type ? for help, and Ctrl-D to leave.\n"):format(mf.version))
  end
  repeat
    local line = session:read("mf>")
  until line == nil or line and not session:take(line)
  return console.input_is_terminal or not session.has_failed
end

return repl
