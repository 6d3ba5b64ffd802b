-- `mf.profile`: the time and the bytes of each kernel and library call that a function runs.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local nested = require "moonfuse.nested"
local unwind = require "moonfuse.unwind"

local check, report = errors.check, errors.report

---@class mf.ProfileRow
---@field name string
---@field device string
---@field calls integer
---@field seconds number of all its calls, as are the bytes
---@field bytes_read integer
---@field bytes_written integer
---@field bandwidth number bytes read and written in a second

-- ---- The text ----

local HEADINGS = { "kernel", "device", "calls", "total ms", "%", "each us", "read MB", "written MB", "GB/s" }
local TEXT_COLUMNS = 2

local function ratio(part, whole) return whole > 0 and part / whole or 0 end

local function cells_of(row, total_seconds)
  return {
    row.name, row.device, ("%.0f"):format(row.calls), ("%.3f"):format(row.seconds * 1e3),
    ("%.1f"):format(100 * ratio(row.seconds, total_seconds)), ("%.1f"):format(ratio(row.seconds, row.calls) * 1e6),
    ("%.3f"):format(row.bytes_read / 1e6), ("%.3f"):format(row.bytes_written / 1e6),
    ("%.2f"):format(ratio(row.bytes_read + row.bytes_written, row.seconds) / 1e9),
  }
end

---@param rows mf.ProfileRow[]
---@return string
local function text(rows)
  ---@type table<string, any>
  local total = { name = "total", device = "" }
  for _, key in ipairs { "calls", "seconds", "bytes_read", "bytes_written" } do
    total[key] = 0
    for _, row in ipairs(rows) do total[key] = total[key] + row[key] end
  end
  local grid, widths, lines = { HEADINGS }, {}, {}
  for _, row in ipairs(rows) do grid[#grid + 1] = cells_of(row, total.seconds) end
  grid[#grid + 1] = cells_of(total, total.seconds)
  for _, cells in ipairs(grid) do
    for column, cell in ipairs(cells) do widths[column] = math.max(widths[column] or 0, #cell) end
  end
  for i, cells in ipairs(grid) do
    local padded = {}
    for column, cell in ipairs(cells) do
      local padding = (" "):rep(widths[column] - #cell)
      padded[column] = column <= TEXT_COLUMNS and cell .. padding or padding .. cell
    end
    lines[i] = table.concat(padded, "  ")
  end
  return table.concat(lines, "\n")
end

local Profile = { __tostring = text, __concat = function(a, b) return tostring(a) .. tostring(b) end }

-- ---- Recording ----

--- A recording holds one C profile for each context, and the failure of any that could not start.
---@class mf.ProfileRecording
---@field [integer] { profile: any, device: string }
---@field failure mf.Failure?
---@field join fun(context: mf.Context)

---@param recording mf.ProfileRecording
local function discard(recording)
  contexts.listen(recording.join, false)
  for i = #recording, 1, -1 do C.mf_profile_release(table.remove(recording, i).profile) end
end

---@return mf.ProfileRecording
local function start_recording()
  local recording = {}
  function recording.join(context)
    local profile = C.mf_profile_start(context, report)
    if profile == nil then
      recording.failure = recording.failure or errors.reported()
    else
      recording[#recording + 1] = { profile = profile, device = contexts.name(context) }
    end
  end
  -- A coroutine may be abandoned inside `f`.
  recording.guard = unwind.guard(function() discard(recording) end)
  for _, context in ipairs(contexts.opened()) do recording.join(context) end
  contexts.listen(recording.join, true)
  return recording
end

local function add_rows(rows, part)
  check(C.mf_profile_stop(part.profile, report))
  for index = 0, math.huge do
    local row = C.mf_profile_row_at(part.profile, index)
    if row == nil then return end
    local read, written = tonumber(row.bytes_read), tonumber(row.bytes_written)
    rows[#rows + 1] = {
      name = ffi.string(row.name), device = part.device, calls = tonumber(row.calls), seconds = row.seconds,
      bytes_read = read, bytes_written = written, bandwidth = ratio(read + written, row.seconds),
    }
  end
end

---@param recording mf.ProfileRecording
local function finish(recording, results)
  nested.evaluate(nested.tensors_in(results))
  if recording.failure then error(recording.failure) end
  local rows = {}
  for _, part in ipairs(recording) do add_rows(rows, part) end
  table.sort(rows, function(a, b) return a.seconds > b.seconds end)
  return setmetatable(rows, Profile)
end

local function record(recording, f, ...)
  if recording.failure then call.raise("profile", recording.failure) end
  return call.run("profile", finish, recording, { f(...) })
end

--- Calls `f(...)` once and evaluates its results. Gives a row for each kernel and library call, slowest first.
---@param f function
---@return mf.ProfileRow[]
local function profile(f, ...)
  call.run("profile", arguments.callable, f, "f")
  local recording = start_recording()
  local succeeded, result = pcall(record, recording, f, ...)
  discard(recording)
  if not succeeded then error(result, 0) end
  return result
end

return { profile = profile }
