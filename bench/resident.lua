-- The resident memory of this process, in KiB.
local function status_of(field)
  local status = assert(io.open("/proc/self/status"))
  local kib = status:read("*a"):match(field .. ":%s*(%d+) kB")
  status:close()
  return tonumber(kib)
end

return {
  now = function() return status_of "VmRSS" end,
  peak = function() return status_of "VmHWM" end,
}
