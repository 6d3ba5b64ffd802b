-- What NVIDIA's real compiler makes of the steps of convolution and pooling for sm_90. Nothing runs on a GPU here.
local nvrtc = require "support.nvrtc"
local shell = require "support.shell"

local function read(name) return shell.read("kernels/" .. name) end

--- One source with a kernel for every step, and the steps' names.
local function every_step(stored, real, lanes)
  local source = read "base.h"
    .. ("#define mf_stored mf_%s\n#define mf_real mf_%s\n#define MF_LANES %d\n"):format(stored, real, lanes)
  for name in ("half cuda window lanes convolution deformation pooling"):gmatch "%S+" do
    source = source .. read(name .. ".h")
  end
  local names, entry = {}, read "sweep.h"
  for name in source:gmatch "\nMF_STEP%(mf_([%w_]+)%)" do names[#names + 1] = name end
  for _, name in ipairs(names) do
    source = source .. entry:gsub("MF_KERNEL_NAME", name):gsub("MF_KERNEL_STEP", "mf_" .. name)
  end
  return source, names
end

-- These have one channel in a row.
local SCALAR = { sample_by_weight = true, sample_reach = true }

describe("the steps of convolution and pooling", function()
  if not nvrtc.available then
    pending("anything, where NVRTC is installed")
    return
  end

  for _, variant in ipairs { { "bf16", "f32", 8 }, { "f32", "f32", 4 } } do
    it("use no local memory, and store 16 bytes at a time, in " .. variant[1], function()
      local source, names = every_step(unpack(variant))
      local bytes, log, ptx = nvrtc.compile(source)
      assert(bytes > 0, log)
      local _, clean = log:gsub(" 0 bytes stack frame, 0 bytes spill stores", "")
      assert(#names > 0 and clean == #names, log)
      for _, name in ipairs(names) do
        local body = ptx:match("%.entry " .. name .. "%(.-\n}\n")
        assert(body:find "st%.global[%l.]*%.v4%.%l32" or SCALAR[name], name .. " has no 16-byte store")
      end
    end)
  end

  it("turn a filter of halves for cuDNN with no local memory", function()
    local source = read "base.h"
      .. "#define mf_stored mf_f16\n#define mf_real mf_f32\n#define mf_target mf_f32\n#define MF_LANES 1\n"
    for name in ("half cuda window lanes filter"):gmatch "%S+" do source = source .. read(name .. ".h") end
    local bytes, log = nvrtc.compile(source)
    assert(bytes > 0 and log:find(" 0 bytes stack frame, 0 bytes spill stores"), log)
  end)
end)
