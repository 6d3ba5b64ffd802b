-- Each format of file.
local folders = require "faults.folders"
local mf = require "moonfuse"
local shell = require "support.shell"

local ROWS = { { 0, 0.25, 0.5 }, { 1, 0.75, 0.125 } }

-- libzip reads and writes through stdio, whose interruptions cannot be reached.
local function faults_for(name) return name:find("npz") and "memory file" or "memory file interruption" end

local function in_order(loaded)
  if mf.is_tensor(loaded) then return loaded end
  local names, list = {}, {}
  for name in pairs(loaded) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do list[i] = { name, loaded[name] } end
  return list
end

local function loading(name, options, cuda)
  local function body(step)
    local loaded, names = step(mf.load, "tests/fixtures/files/" .. name, options)
    return { in_order(loaded), names }
  end
  local is_json = name:find("safetensors") ~= nil
  return { name = "loading " .. name, cpu = faults_for(name), cuda = cuda or "", parses_json = is_json, body = body }
end

--- A save over an older file, which must be whole, and alone in its folder, after a failure.
local function saving(name, make, options, cuda)
  local own_folder = folders.make(name)
  local path = own_folder .. "/" .. name
  local is_saved
  local function check()
    if is_saved then return end
    assert(shell.read(path) == "older", "the older file has changed")
    assert(os.remove(path))
    folders.require_empty(own_folder)
  end
  local function body(step)
    shell.write(path, "older")
    is_saved = false
    step(mf.save, path, make(), options)
    is_saved = true
    return in_order((mf.load(path)))
  end
  return { name = "saving " .. name, cpu = faults_for(name), cuda = cuda or "", after_failure = check, body = body }
end

local function matrix() return mf.tensor(ROWS) / 2 end
local function named() return { weight = matrix(), layers = { { step = 3 } } } end

local ON_A_GPU = "memory gpu"

return {
  loading("fortran.npy", { dtype = "f16" }, ON_A_GPU),
  loading("f32_big_endian.npy"),
  loading("small.npz"),
  loading("plain.safetensors", { dtype = "f64" }),
  loading("table.csv", nil, ON_A_GPU),
  loading("palette_alpha.png", nil, ON_A_GPU),
  loading("progressive.jpeg"),
  saving("x.npy", matrix, nil, ON_A_GPU),
  saving("x.npz", named),
  saving("deflated.npz", named, { compress = true }),
  saving("x.safetensors", named),
  saving("x.csv", matrix, { columns = { "a", "b,c", 'd"' } }),
  saving("x.png", matrix),
  { name = "a table in UTF-16", cuda = "", body = function(step)
    local path = folders.top .. "/wide.csv"
    shell.write(path, "\255\254" .. ('"a""",b\n1,2\n'):gsub(".", "%0\0"))
    return { step(mf.load, path) }
  end },
  { name = "a plot", cpu = "memory file", cuda = "", body = function(step)
    local path = folders.top .. "/plot.svg"
    step(mf.plot.hist, matrix(), { path = path, bins = 2 })
    return { shell.read(path) }
  end },
}
