-- Whether a function is running whose dependence on its arguments is being recorded. Indexing one element then gives
-- a rank-0 tensor, since a Lua number would lose the dependence.

---@class mf.Tracing
---@field depth integer how many such functions are running
local tracing = { depth = 0 }

function tracing.enter() tracing.depth = tracing.depth + 1 end

function tracing.leave() tracing.depth = tracing.depth - 1 end

return tracing
