-- Prints, exactly, whatever a host's floating-point mode or locale could change: results that round or are subnormal,
-- scalars that the host folds, generated code, files and messages. It writes files in the current folder.
local ffi = require "ffi"
local mf = require "moonfuse"
local shell = require "support.shell"

local function digest(bytes)
  local hash = 0
  for i = 1, #bytes do hash = (hash * 31 + bytes:byte(i)) % 4294967291 end
  return ("%d bytes, %d"):format(#bytes, hash)
end

local function show(name, x)
  mf.save("shown.safetensors", { x = x })
  print(name, digest(shell.read("shown.safetensors")))
end

local function refusal(f, ...) print(select(2, pcall(f, ...)).message) end

local on_cpu = mf.device() == "cpu"
mf.config { threads = 3 }
mf.random.seed(1)

local SPECIAL = { 0.1, -1 / 3, 2.5, 1e-40, -1e-310, 3e38, 1e300, 0, -0.0, 1 / 0, 0 / 0, 16777217, 65519.9 }
for _, dtype in ipairs { "f16", "bf16", "f32", "f64", "c64" } do show(dtype, mf.tensor(SPECIAL, { dtype = dtype })) end

local special = mf.tensor(SPECIAL)
local wide = mf.tensor(SPECIAL, { dtype = "f64" })
show("formula", (special / 3 + 1e-41):exp() * special:floor() + special:sin() * 0.1 - special:log())
show("casts", mf.concat { wide:astype("f16"):astype("f32"), wide:astype("i32"):astype("f32"), wide:astype("f32") })
show("subnormal", special * 0.7)
show("range", mf.range(0.1, 1.9, 0.3) + mf.linspace(-1e-3, 1 / 3, 7))
print(special[4], wide[5], mf.full({ 1 }, 1e-42):item())
show("compiled", mf.compile(function(x, k) return x * (k / 3) end)(special, 0.1))

local noise = mf.random.uniform({ on_cpu and 400 or 16, on_cpu and 400 or 16 }, { low = -0.1, high = 0.7 }):eval()
local tiny = (noise * 1e-20):eval()
show("threads", (tiny * tiny + noise:tanh() * 1e-39):sum(1))
show("product", tiny:matmul(tiny)[1])
show("complex product", tiny:astype("c64")[{ { 1, 16 } }]:matmul(tiny:astype("c64"))[1])
show("transform", mf.fft.rfft2(tiny * 1e-20)[2])
show("scan", noise[1]:cumsum(1))
if on_cpu then
  local image = noise[{ { 1, 8 }, { 1, 24 } }]:reshape(1, 8, 8, 3)
  show("convolution", mf.nn.conv2d(image, image:reshape(2, 2, 3, 16)))
  show("attention", mf.nn.attention(image, image, image))
  show("norm", mf.nn.layer_norm(image, nil, nil, { eps = 1e-3 }))
  local w = noise[1]:copy()
  local optimizer = mf.optim.adam({ w }, { lr = 0.1 })
  optimizer:step(mf.grad(function(p) return (p[1] * p[1]):mean() end) { w })
  show("training", w)
end

local scaled = special:copy()
mf.kernel { name = "scale", params = "float *x, float by", body = "x[i] = x[i] * by + 1.5e-42f;" }
  :launch(#SPECIAL, scaled, 0.1)
show("custom", scaled)
for _, target in ipairs { "cpu", "cuda" } do print(digest(mf.explain(special:pow(2.5) * 0.25, { target = target }))) end

for _, path in ipairs { "x.csv", "x.TSV" } do
  mf.save(path, mf.stack { special:astype("f64"), wide })
  print(shell.read(path))
  show(path, mf.load(path))
end
shell.write("words.csv", "INF,-INFINITY,NAN,0.1\n")
show("words", mf.load("words.csv", { dtype = "f32" }))
mf.save("x.png", noise)
mf.save("x.safetensors", { Index = wide })
show("weights", mf.load("x.safetensors", { dtype = "bf16" }).Index)
local HEADER = '{"x":{"dtype":"F32","shape":[1.5],"data_offsets":[0,4]}}'
shell.write("bad.safetensors", ffi.string(ffi.new("uint64_t[1]", #HEADER), 8) .. HEADER .. "1234")
refusal(mf.load, "bad.safetensors")
mf.plot.line(mf.tensor { 0.25, 1.5, 0.125 }, { path = "x.svg" })
print(digest(shell.read("x.png")), digest(shell.read("x.safetensors")), digest(shell.read("x.svg")))

print(wide)
refusal(mf.tensor, { 0.1 }, { dtype = "i32" })
refusal(mf.allclose, wide, wide, { rtol = -1 / 3 })
refusal(mf.range, 0, 0 / 0, 0.5)
refusal(mf.load, "absent.npy")
local broken = mf.kernel { name = "k", params = "float *x", body = "y = 1;" }
print(select(2, pcall(broken.prepare, broken)).fields.log)
