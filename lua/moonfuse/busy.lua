-- Whether a call is under way, and so holds raw pointers. Any allocation can run a script's finalizer, which can
-- free an operand of the call that it interrupts, so releases wait until the outermost call ends.
--
-- A flag would stay set if a host's hook raised an error before it was cleared. So the outermost call takes a token,
-- which only its stack frame then keeps alive. If the frame is lost, the next collection shows it.
local busy = {}

---@type table|false
local free_token = {}
local witness = setmetatable({ free_token }, { __mode = "v" })

local actions, subjects, waiting = {}, {}, 0

--- Gives the token, for `leave`, or false inside another call.
---@return table|false
function busy.enter()
  local token = free_token
  if not token then
    if #witness > 0 then return false end
    token = {}
    witness[1] = token
  end
  free_token = false
  return token
end

--- Does what was put off.
function busy.catch_up()
  while waiting > 0 do
    local last = waiting
    local action, subject = actions[last], subjects[last]
    waiting = last - 1
    subjects[last] = nil
    action(subject)
  end
end

---@param token table|false
function busy.leave(token)
  if not token then return end
  if waiting > 0 then busy.catch_up() end
  free_token = token
end

--- Calls `action(subject)` now, or else as the outermost call ends. It must not fail.
---@generic T
---@param action fun(subject: T)
---@param subject T
function busy.when_idle(action, subject)
  local token, last = busy.enter(), waiting + 1
  actions[last], subjects[last] = action, subject
  waiting = last
  busy.leave(token)
end

--- Whether this is a finalizer that has interrupted a call. The collector counts as stopped while it runs one.
---@return boolean
function busy.is_interrupted()
  ---@diagnostic disable-next-line: param-type-mismatch -- LuaJIT has "isrunning"
  return not free_token and #witness > 0 and not collectgarbage("isrunning")
end

return busy
