-- The values that mf.config sets. Those left nil keep each context's own default.

---@class mf.Settings
---@field threads? mf.Integer
---@field memory_limit? mf.Integer bytes on each device, 0 for none
---@field cache_dir? string
---@field cache_limit? mf.Integer bytes of compiled kernels on disk, 0 for no limit
---@field jit? "auto"|"wait"|"off"
---@field tf32? boolean
---@field gc? boolean whether the binding may run Lua's collector
---@field errors? "table"|"string"

---@type mf.Settings
local settings = { memory_limit = 0, tf32 = false, gc = true, errors = "table" }

return settings
