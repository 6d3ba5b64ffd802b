local function with(data)
  return function(OPTIONS) return data, OPTIONS end
end

return {
  option_keys = { "title", "xlabel", "ylabel", "path", "width", "height", "labels", "logy", "bins", "label",
    "axes" },
  calls = {
    ["mf.plot.line"] = with { 1, 2 }, ["mf.plot.scatter"] = with { x = { 1, 2 }, y = { 3, 4 } },
    ["mf.plot.hist"] = with { 1, 2 }, ["mf.plot.image"] = with { { 1, 2 }, { 3, 4 } }, ["mf.progress"] = with(3),
  },
}
