-- `mf.plot` and `mf.progress`. The modules that draw are loaded at the first call.
--
-- A plot is made of public calls, so it runs in a scope, and their errors are raised again under its own name.
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local scopes = require "moonfuse.scopes"

local function draw(kind, ...)
  arguments.reject_surplus(2, ...)
  require(kind == "image" and "moonfuse.plot_image" or "moonfuse.plot_chart")[kind](...)
end

---@return fun(data: any, options?: mf.PlotOptions)
local function define(kind)
  return function(...)
    local succeeded, caught = pcall(scopes.scope, draw, kind, ...)
    if succeeded then return end
    if not errors.is_error(caught) then return call.raise("plot." .. kind, errors.as_failure(caught)) end
    local message = caught.message:sub(#caught.fields.op + 3)
    call.raise("plot." .. kind, { code = caught.code, message = message, fields = caught.fields })
  end
end

local start_progress = call.define("progress", function(n, options) return require("moonfuse.progress")(n, options) end)

return {
  plot = { line = define("line"), scatter = define("scatter"), hist = define("hist"), image = define("image") },

  --- Counts from 1 to `n`, for a `for` loop.
  ---@type fun(n: integer, options?: { label: string? }): function, integer, integer
  progress = function(...)
    local loop = start_progress(...)
    return loop[1], loop[2], 0
  end,
}
