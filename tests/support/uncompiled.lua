-- Calls `f` with LuaJIT's compiler off. Random programs are too varied to gain from it, and its 2022 versions crashed
-- on about one in 4,000 of them.
return function(f, ...)
  local was_on = jit.status()
  jit.off()
  local ok, result = pcall(f, ...)
  if was_on then jit.on() end
  if not ok then error(result, 0) end
  return result
end
