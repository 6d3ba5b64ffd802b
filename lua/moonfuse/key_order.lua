-- The order in which the keys of a table of tensors are walked, for `table.sort`: numbers, then strings. It is the
-- same in every run, so that each makes the same kernels.

---@param a any
---@param b any
---@return boolean
return function(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  return (type(a) == "number" or type(a) == "string") and a < b
end
