-- Prints results as they come, in Markdown whose columns line up, and keeps them for --report.
local chart = require "driver.chart"
local peers = require "driver.peers"
local session = require "driver.session"

local report = {}

local FIRST_WIDTH, LEAST_WIDTH = 15, 9

---@type string[], bench.Bar[]
local lines, bars = {}, {}
local widths = {}

--- A simulator's speed says nothing about a GPU's, so it is never shown.
---@return string
function report.figure(format, ...) return session.simulated and "simulated" or format:format(...) end

--- To three digits, in a unit that suits it.
---@return string
function report.time(seconds)
  local value, unit = seconds * 1e3, "ms"
  if value < 0.1 then value, unit = seconds * 1e6, "µs" end
  return report.figure(value >= 99.95 and "%.0f %s" or value >= 9.995 and "%.1f %s" or "%.2f %s", value, unit)
end

---@return string
function report.verdict(is_met) return is_met and "met" or "MISSED" end

local function emit(printed, saved)
  io.write(printed, "\n")
  io.flush()
  lines[#lines + 1] = saved or printed
end

--- A paragraph.
function report.say(format, ...)
  emit("")
  emit(format:format(...))
end

function report.heading(title) report.say("### %s", title) end

local function characters(text) return select(2, text:gsub("[^\128-\191]", "")) end

--- A row of the table. Only the saved copy has the title, after the first cell.
---@param cells string[]
---@param title string?
function report.row(cells, title)
  local padded = {}
  for i, cell in ipairs(cells) do
    local padding = (" "):rep(widths[i] - characters(cell))
    padded[i] = i == 1 and cell .. padding or padding .. cell
  end
  local first = title and cells[1] .. ": " .. title or cells[1]
  emit("| " .. table.concat(padded, " | ") .. " |", ("| %s | %s |"):format(first, table.concat(cells, " | ", 2)))
end

--- Starts a table.
---@param titles string[]
function report.columns(titles)
  local rules = {}
  for i, title in ipairs(titles) do
    widths[i] = math.max(characters(title), i == 1 and FIRST_WIDTH or LEAST_WIDTH)
    rules[i] = ("-"):rep(widths[i] + 1) .. (i == 1 and "-" or ":")
  end
  emit("")
  report.row(titles)
  emit("|" .. table.concat(rules, "|") .. "|", "|---" .. ("|--:"):rep(#titles - 1) .. "|")
end

---@param bar bench.Bar
function report.chart(bar) bars[#bars + 1] = bar end

function report.describe_machine()
  local threads = #session.cores
  emit(("Medians, f32, %s size, on %s (%s) with %d thread%s. A ratio is the fastest peer's time over Moonfuse's.")
    :format(session.size, session.device, session.card, threads, threads > 1 and "s" or ""))
  if session.simulated then report.say("The device is simulated, so there are no figures.") end
end

function report.describe_peers()
  local described = {}
  for name, version in pairs(peers.versions) do described[#described + 1] = name .. " " .. version end
  table.sort(described)
  if #described > 0 then report.say("Peers: %s.", table.concat(described, ", ")) end
end

local function write_file(path, text)
  local file = assert(io.open(path, "w"))
  assert(file:write(text))
  assert(file:close())
end

function report.save(folder)
  assert(session.run("mkdir", "-p", "--", folder), "cannot make the report's folder")
  write_file(folder .. "/results.md", table.concat(lines, "\n") .. "\n")
  if #bars > 0 and not session.simulated then write_file(folder .. "/ratios.svg", chart(bars)) end
end

return report
