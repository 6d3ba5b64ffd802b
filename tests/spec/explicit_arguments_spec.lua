-- The methods of buffers, streams, events and plans, and the options of plans, give a result or an error table.
local ffi = require "ffi"
local mf = require "moonfuse"
local lookalike = require("support.values").lookalike

local function throw() error("a metamethod of an argument ran") end

local function pack(...) return { n = select("#", ...), ... } end

local function wrong_values()
  local freed = mf.buffer(4)
  freed:free()
  return pack(nil, false, 0, -1, 1.5, 0 / 0, math.huge, 2 ^ 53, 2 ^ 62, -2 ^ 63, 0xffffffffffffffffULL, 2i, "", "f16",
    print, io.stdout, newproxy(), lookalike(mf.buffer(1)), ffi.new("void *"), ffi.typeof(mf.ones(1)),
    {}, { {} },
    { "1" }, { 2 ^ 62, 2 ^ 62 }, { unknown = 1 }, setmetatable({}, { __index = throw, __eq = throw }), mf.ones(4),
    freed, mf.buffer(4), mf.stream(), mf.stream():record(), mf.plan.fft { shape = 4 },
    mf.plan.matmul { m = 1, n = 1, k = 1 })
end

local function attempt(f, ...)
  local succeeded, err = pcall(f, ...)
  assert(succeeded or (mf.is_error(err) and err.code ~= "INTERNAL"), tostring(err))
end

--- Replaces each argument, one more, and each option of a last table.
local function sweep(f, ...)
  local good, wrong = pack(...), wrong_values()
  f(...)
  local options = type(good[good.n]) == "table" and good[good.n] or {}
  for i = 1, wrong.n do
    for position = 1, good.n + 1 do
      local values = pack(...)
      values[position] = wrong[i]
      attempt(f, unpack(values, 1, good.n + 1))
    end
    for key in pairs(options) do
      local values, changed = pack(...), {}
      for other, value in pairs(options) do changed[other] = value end
      changed[key] = wrong[i]
      values[good.n] = changed
      attempt(f, unpack(values, 1, good.n))
    end
  end
end

describe("wrong arguments are survived by", function()
  it("buffers", function()
    local buffer = mf.buffer(4)
    sweep(buffer.write, buffer, { 1, 2, 3, 4 }, { stream = mf.stream() })
    sweep(buffer.tensor, buffer, { 2, 2 })
    for _, name in ipairs { "bytes", "dtype", "device", "is_pinned", "pointer", "read", "free" } do
      sweep(buffer[name], buffer)
    end
  end)

  it("streams and events", function()
    local stream = mf.stream()
    local event = stream:record()
    sweep(stream.wait, stream, event)
    sweep(event.elapsed, event, event)
    for _, name in ipairs { "record", "sync", "device", "free" } do sweep(stream[name], stream) end
    for _, name in ipairs { "ready", "wait", "free" } do sweep(event[name], event) end
  end)

  it("plans", function()
    local product = {
      m = 2, n = 2, k = 2, batch = 1, dtype = "f32", transpose_a = true, tf32 = false, device = mf.device(),
    }
    local transform = { shape = { 4 }, type = "r2c", dtype = "f32", batch = 1, inverse = false, device = "cpu" }
    sweep(mf.plan.matmul, product)
    sweep(mf.plan.fft, transform)
    local matmul, fft = mf.plan.matmul(product), mf.plan.fft { shape = 4, type = "r2c" }
    sweep(matmul.run, matmul, mf.buffer(4), mf.buffer(4), mf.buffer(4), { alpha = 2, beta = 1, stream = mf.stream() })
    sweep(fft.run, fft, mf.buffer(4), mf.buffer(3, "c64"), { stream = mf.stream() })
  end)
end)
