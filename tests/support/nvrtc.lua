-- NVIDIA's own run-time compiler, which needs no GPU and no driver.
local ffi = require "ffi"
local mf = require "moonfuse"

local nvrtc = {}

ffi.cdef[[
int nvrtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names);
int nvrtcCompileProgram(void *program, int option_count, const char *const *options);
int nvrtcGetProgramLogSize(void *program, size_t *bytes);
int nvrtcGetProgramLog(void *program, char *log);
int nvrtcGetCUBINSize(void *program, size_t *bytes);
int nvrtcGetPTXSize(void *program, size_t *bytes);
int nvrtcGetPTX(void *program, char *ptx);
int nvrtcDestroyProgram(void **program);
]]

local function open()
  for version = 13, 12, -1 do
    local ok, library = pcall(ffi.load, "libnvrtc.so." .. version)
    if ok then return library, version end
  end
end

local library, version = open()
-- A compilation that NVRTC finds in its own cache has no report from ptxas.
local OPTIONS = { "-arch=sm_90", "--fmad=false", "--ptxas-options=--verbose", "--no-cache" }
local option_count = version == 12 and #OPTIONS - 1 or #OPTIONS

nvrtc.available = library ~= nil

local function read_text(program, name)
  local bytes = ffi.new("size_t[1]")
  assert(library["nvrtcGet" .. name .. "Size"](program, bytes) == 0)
  local text = ffi.new("char[?]", bytes[0] + 1)
  assert(library["nvrtcGet" .. name](program, text) == 0)
  return ffi.string(text)
end

--- Compiles for sm_90. Gives the size of the machine code, which is 0 on failure; the log, with ptxas's report
--- of registers and spills; and the PTX.
function nvrtc.compile(source)
  local program, code_bytes, ptx = ffi.new("void *[1]"), ffi.new("size_t[1]"), nil
  assert(library.nvrtcCreateProgram(program, source, "kernel.cu", 0, nil, nil) == 0)
  if library.nvrtcCompileProgram(program[0], option_count, ffi.new("const char *[?]", #OPTIONS, OPTIONS)) == 0 then
    assert(library.nvrtcGetCUBINSize(program[0], code_bytes) == 0)
    ptx = read_text(program[0], "PTX")
  end
  local log = read_text(program[0], "ProgramLog")
  assert(library.nvrtcDestroyProgram(program) == 0)
  return tonumber(code_bytes[0]), log, ptx
end

--- The CUDA source of each kernel that evaluating `tensors` would run.
function nvrtc.sources(tensors)
  local sources, text = {}, mf.explain(tensors, { target = "cuda" })
  for source in text:gmatch("/%* %-%-%-%- kernel %d+ %-%-%-%- %*/\n(.-)/%* %-%-%-%- end %-%-%-%- %*/") do
    sources[#sources + 1] = source
  end
  return sources
end

return nvrtc
