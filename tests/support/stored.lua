-- The files that each release leaves in tests/fixtures/stored, and what they hold. They are never written again.
--
-- For a new release: scripts/run -e 'package.path = "tests/?.lua"; require("support.stored").write()'
local files = require "support.files"
local mf = require "moonfuse"
local shell = require "support.shell"

local stored = {
  FOLDER = "tests/fixtures/stored",
  TABLE = { { 0.1, -1 / 0 }, { 0 / 0, 1e300 } },
  COLUMNS = { "plain", 'a, "b"\té' },
  PICTURE = { { { 0, 128, 255 }, { 1, 2, 3 } } },
  -- The dtype that each file of every other dtype cannot hold.
  WITHOUT = { ["dtypes.npz"] = "bf16", ["compressed.npz"] = "bf16", ["dtypes.safetensors"] = "c128" },
}

local function loss(params) return (params.layers[1].w * params.scale):square():sum() end

function stored.optimizers(params)
  return { adam = mf.optim.adam(params, { lr = 0.1 }), sgd = mf.optim.sgd(params, { lr = 0.01, momentum = 0.9 }) }
end

--- A step of each optimiser, and then some random numbers.
function stored.train(params, optimizers)
  optimizers.adam:step(mf.grad(loss)(params))
  optimizers.sgd:step(mf.grad(loss)(params))
  return { integers = mf.random.integers(1, 1e9, { 3 }), uniform = mf.random.uniform(3), normal = mf.random.normal(3) }
end

local function write_checkpoint(folder)
  mf.random.seed(7)
  local params = { layers = { { w = mf.tensor { { 1, 2 }, { 3, 4 } } } }, scale = mf.tensor(0.5) }
  local optimizers = stored.optimizers(params)
  for _ = 1, 3 do stored.train(params, optimizers) end
  local checkpoint = {
    params = params, adam = optimizers.adam:state(), sgd = optimizers.sgd:state(), random = mf.random.state(),
    epoch = 3,
  }
  for _, extension in ipairs { "safetensors", "npz" } do mf.save(folder .. "/checkpoint." .. extension, checkpoint) end
  mf.save(folder .. "/next_step.safetensors", { params = params, drawn = stored.train(params, optimizers) })
end

function stored.write()
  local folder = stored.FOLDER .. "/" .. mf.version
  assert(shell.run("mkdir " .. shell.quote(folder)).status == 0, "cannot make " .. folder)
  for name, left_out in pairs(stored.WITHOUT) do
    local tensors = {}
    for dtype, data in pairs(files.samples) do
      if dtype ~= left_out then tensors[dtype] = mf.tensor(data, { dtype = dtype }) end
    end
    mf.save(folder .. "/" .. name, tensors, { compress = name == "compressed.npz" })
  end
  mf.save(folder .. "/counting.npy", files.counting)
  for _, name in ipairs { "table.csv", "table.tsv" } do
    mf.save(folder .. "/" .. name, mf.tensor(stored.TABLE, { dtype = "f64" }), { columns = stored.COLUMNS })
  end
  mf.save(folder .. "/picture.png", mf.tensor(stored.PICTURE, { dtype = "u8" }))
  write_checkpoint(folder)
end

return stored
