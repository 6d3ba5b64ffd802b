-- Offsets, strides and counts past 2^31. Most cases touch little memory. With MOONFUSE_TEST_ALL, some take 4.5 GiB.
local catalogue = require "support.catalogue"
local dlpack = require "support.dlpack"
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"

local ROWS, COLUMNS, PITCH = 7, 19, 2 ^ 30 + 64

-- A trace cannot do these.
local function is_traceable(case) return case.name ~= "to" and case.name ~= "nonzero" end

describe("operands whose positions pass 2^32", function()
  local function element(i, j, operand) return ((i - 1) * PITCH + PITCH - 2 * COLUMNS * operand + j) % 23 / 4 - 3 end

  local function far_corner(_, dtype, operand)
    local whole = mf.range(1, ROWS * PITCH, 1, { dtype = "i64" }):reshape { ROWS, PITCH }
    local first = PITCH - 2 * COLUMNS * operand + 1
    return (whole % 23):astype(dtype):slice(2, first, first + COLUMNS - 1) / 4 - 3
  end

  for _, family in ipairs(catalogue.families) do
    local cases = catalogue.select(family, function(case)
      return not case.element and (catalogue.is_wide or case.is_sample)
    end)
    if #cases > 0 then
      it("give " .. family .. " their definitions", function()
        catalogue.check(cases, { shape = { ROWS, COLUMNS }, element = element, tensor = far_corner })
      end)
    end
  end
end)

-- Pages that are never touched take no memory, and a compiled function reads its argument where it lies.
describe("operands whose rows lie 4 GiB apart", function()
  if mf.device() ~= "cpu" then return end
  ffi.cdef "void *mmap(void *, size_t, int, int, int, long); int munmap(void *, size_t);"
  local READ_AND_WRITE, PRIVATE_ANONYMOUS_UNRESERVED, BYTES = 3, 0x4022, 4 * ROWS * PITCH
  local memory = ffi.cast("float *", ffi.C.mmap(nil, BYTES, READ_AND_WRITE, PRIVATE_ANONYMOUS_UNRESERVED, -1, 0))
  if ffi.cast("intptr_t", memory) == -1 then return pending("need 28 GiB of address space") end

  local limit, whole = mf.config().memory_limit
  setup(function()
    mf.config { memory_limit = BYTES + 2 ^ 28 } -- so that a copy of the whole would fail
    local model = dlpack.view(mf.zeros(1):to_dlpack())
    local offered = dlpack.offer(model, { shape = { ROWS, PITCH } })
    model.deleter(model)
    offered.tensor.data = memory
    whole = mf.from_dlpack(offered)
  end)
  teardown(function()
    whole:free()
    mf.config { memory_limit = limit }
    ffi.C.munmap(memory, BYTES)
  end)

  local function run(case, x, y)
    for operand, tensor in ipairs { x, y } do
      for i = 1, ROWS do tensor[i]:copy_to(memory + i * PITCH - operand * COLUMNS, 4 * COLUMNS) end
    end
    local compiled = mf.compile(function(all)
      return case.run(all:slice(2, -COLUMNS, -1), all:slice(2, -2 * COLUMNS, -COLUMNS - 1))
    end)
    local result = compiled(whole)
    compiled:reset()
    return result
  end

  for _, family in ipairs(catalogue.families) do
    local cases = catalogue.select(family, is_traceable)
    if #cases > 0 then
      it("give " .. family .. " their definitions", function()
        catalogue.check(cases, { shape = { ROWS, COLUMNS }, run = run })
      end)
    end
  end
end)

describe("more than 2^31 elements", function()
  if not catalogue.is_thorough then return end
  local SIDE = 46344
  local COUNT = SIDE * SIDE
  local x

  setup(function()
    x = mf.ones({ COUNT }, { dtype = "u8" }):eval()
    x[COUNT - 2] = 9
  end)
  teardown(function() x:free() end)
  after_each(mf.reclaim)

  local function ending(result)
    local last = result:eval():flatten():slice(1, -3, -1):totable()
    result:free()
    return last
  end

  it("are reduced and searched", function()
    expect.equal(mf.eval { x:sum(), x:max(), (x + 1):argmax() }, { COUNT + 8, 9, COUNT - 2 })
    expect.equal(x:argmax(), COUNT - 2)
    expect.equal(ending(x:reshape { SIDE, SIDE }:sum(1)), { SIDE + 8, SIDE, SIDE })
    expect.equal(ending(x:reshape { SIDE, SIDE }:sum(2)), { SIDE, SIDE, SIDE + 8 })
  end)

  it("are mapped and moved", function()
    expect.equal(mf.scope(function() return ending(x + 1) end), { 10, 2, 2 })
    expect.equal(mf.scope(function() return ending(x:roll(1, 1)) end), { 1, 9, 1 })
    expect.equal(mf.scope(function() return x:reshape { SIDE, SIDE }:t():eval()[SIDE - 2][SIDE] end), 9)
  end)

  it("are picked, ranked and written by index", function()
    expect.equal(x:take { COUNT - 2, COUNT }, { 9, 1 })
    expect.equal(mf.scope(function() return x:gt(1):nonzero():totable() end), { { COUNT - 2 } })
    if mf.device() == "cpu" then expect.equal(select(2, x:topk(2)), { COUNT - 2, 1 }) end
    expect.equal(mf.scope(function() return ending(x:scatter_add({ COUNT }, 4, 1)) end), { 9, 1, 5 })
  end)
end)
