-- NVIDIA's own run-time compiler, which needs no GPU and no driver.
local ffi = require "ffi"

local nvrtc = {}

ffi.cdef[[
int nvrtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names);
int nvrtcCompileProgram(void *program, int option_count, const char *const *options);
int nvrtcGetProgramLogSize(void *program, size_t *bytes);
int nvrtcGetProgramLog(void *program, char *log);
int nvrtcGetCUBINSize(void *program, size_t *bytes);
int nvrtcDestroyProgram(void **program);
]]

local function open()
  for _, name in ipairs{ "libnvrtc.so.13", "libnvrtc.so.12" } do
    local ok, library = pcall(ffi.load, name)
    if ok then return library end
  end
end

local library = open()
local OPTIONS = { "-arch=sm_90", "--fmad=false" }

nvrtc.available = library ~= nil

--- Compiles for sm_90. Gives the size of the machine code, which is 0 on failure, and the compiler's log.
function nvrtc.compile(source)
  local program, log_bytes, code_bytes = ffi.new("void *[1]"), ffi.new("size_t[1]"), ffi.new("size_t[1]")
  assert(library.nvrtcCreateProgram(program, source, "kernel.cu", 0, nil, nil) == 0)
  if library.nvrtcCompileProgram(program[0], #OPTIONS, ffi.new("const char *[?]", #OPTIONS, OPTIONS)) == 0 then
    assert(library.nvrtcGetCUBINSize(program[0], code_bytes) == 0)
  end
  assert(library.nvrtcGetProgramLogSize(program[0], log_bytes) == 0)
  local log = ffi.new("char[?]", log_bytes[0] + 1)
  assert(library.nvrtcGetProgramLog(program[0], log) == 0)
  assert(library.nvrtcDestroyProgram(program) == 0)
  return tonumber(code_bytes[0]), ffi.string(log)
end

return nvrtc
