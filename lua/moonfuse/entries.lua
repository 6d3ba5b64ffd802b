-- The binding's `pairs`, for every loop that a call can reach. LuaJIT gives a special instruction to loops that are
-- written with the names `pairs` or `next`. In its 2022 versions, once that is compiled, it can spin for ever inside
-- a finalizer, from which a script may well call Moonfuse.

---@generic K, V
---@param container table<K, V>
---@return (fun(container: table<K, V>, key?: K): K, V), table<K, V>
return function(container) return next, container end
