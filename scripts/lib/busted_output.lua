-- A busted output handler for scripts/test. It is silent about what passes, describes the rest, and closes
-- with "N passed, N failed, N skipped", as the C tests do.

---@param verdict string
---@param results table[] what busted's base handler gathered
---@param with_traceback boolean?
local function describe(verdict, results, with_traceback)
  for _, result in ipairs(results) do
    local place, raised = result.element.trace or {}, result.trace or {}
    print(("  %s: %s (%s:%s)"):format(verdict, result.name, place.short_src or "?", place.currentline or "?"))
    if result.message then print((("\n" .. tostring(result.message)):gsub("\n", "\n    "):sub(2))) end
    if with_traceback and raised.traceback then print(raised.traceback) end
  end
end

return function(options)
  local handler = require "busted.outputHandlers.base"()

  require("busted").subscribe({ "exit" }, function()
    describe("skipped", handler.pendings)
    describe("failed", handler.failures, options.verbose)
    describe("error", handler.errors, options.verbose)
    local failed = handler.failuresCount + handler.errorsCount
    print(("\n%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)

  return handler
end
