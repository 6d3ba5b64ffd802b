-- `moonfuse --info`. Each part is put to use, so what it reports is what a script would meet.
local ffi = require "ffi"
local C = require "moonfuse.library"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local mf = require "moonfuse"
local monitor = require "moonfuse.monitor"

local info = {}

local PATH_BYTES = 4096

local function row(name, text) io.stdout:write(("  %-10s %s\n"):format(name, text)) end
local function heading(text) io.stdout:write("\n", text, "\n") end

local function cause(failure)
  if type(failure) ~= "table" then return tostring(failure) end
  return failure.fields.reason or (failure.message:gsub("^[%w_]+: ", ""))
end

local function missing(failure) return "missing: " .. cause(failure) end

--- The files in this process whose names start so. A library's real name often holds its version.
local function mapped(start)
  local maps, paths = io.open("/proc/self/maps"), {}
  if not maps then return "loaded" end
  for line in maps:lines() do
    local path = line:match(" (/.*)$")
    if path and path:match("[^/]*$"):find("^" .. start) and not paths[path] then
      paths[path], paths[#paths + 1] = true, path
    end
  end
  maps:close()
  return paths[1] and table.concat(paths, ", ") or "loaded"
end

--- Prints a device's row. Gives its full name if it opens.
local function describe_device(name)
  local context = C.mf_context_create(name, errors.report)
  if context == nil then return row(name, missing(errors.reported())) end
  local threads = C.mf_context_threads(context)
  local suffix = name == "cpu" and (", %d thread%s"):format(threads, threads == 1 and "" or "s") or ""
  row(name, ffi.string(C.mf_context_description(context)) .. suffix)
  C.mf_context_release(context)
  return name
end

local function multiply(device) mf.plan.matmul { m = 1, n = 1, k = 1, device = device } end

local function transform(device)
  for _, dtype in ipairs { "f32", "f64" } do mf.plan.fft { shape = { 2 }, dtype = dtype, device = device } end
end

local function compile(device)
  mf.kernel { name = "probe", params = "float *x", body = "x[i] = 0;" }:prepare { device = device }
end

local function archive(device)
  local x, stem = mf.zeros({ 1 }, { device = device }), os.tmpname()
  local succeeded, failure = pcall(mf.save, stem .. ".npz", { x = x })
  os.remove(stem .. ".npz")
  os.remove(stem)
  if not succeeded then error(failure, 0) end
end

--- What a device's context logs while `use` runs, a line for each message.
local function overhear(device, use)
  local context, lines = contexts.named(device), {}
  local listener = errors.check(C.mf_monitor_create(errors.report))
  ---@type any
  local hear = ffi.cast("mf_log_function *", function(_, _, message) lines[#lines + 1] = ffi.string(message) end)
  C.mf_monitor_set_log(listener, C.MF_LOG_DEBUG, hear, nil)
  C.mf_context_set_monitor(context, listener)
  local succeeded, failure = pcall(use)
  monitor.watch(context)
  C.mf_monitor_release(listener)
  hear:free()
  if not succeeded then error(failure, 0) end
  return table.concat(lines, "\n")
end

--- A convolution works without cuDNN too, and only the log tells why it had to.
local function convolve(device)
  local x, w = mf.buffer(8 * 8 * 8, { device = device }), mf.buffer(3 * 3 * 8 * 8, { device = device })
  local plan = mf.plan.conv2d { input = { 1, 8, 8, 8 }, kernel = { 3, 3, 8, 8 }, padding = 1, device = device }
  local y, workspace = mf.buffer(#x, { device = device }), mf.buffer(plan:workspace_bytes(), "u8", { device = device })
  local log = overhear(device, function() plan:run(x, w, y, { workspace = workspace }) end)
  local reason = log:match("convolving without cuDNN: ([^\n]*)") or log:match("cuDNN has no algorithm[^\n]*")
  if reason then error(reason, 0) end
end

local function describe_library(title, file, use, device)
  if not device then return row(title, "not tried, since its device is missing") end
  local succeeded, failure = pcall(use, device)
  row(title, succeeded and mapped(file) or missing(failure))
end

--- The path that a C function finds, or nil and why not.
local function located(find)
  local path = ffi.new("char[?]", PATH_BYTES)
  if find(path, PATH_BYTES, errors.report) then return ffi.string(path) end
  return nil, missing(errors.reported())
end

local function describe_compiler(cpu)
  local path, absence = located(C.mf_locate_compiler)
  local works, failure = true, nil
  if path and cpu then works, failure = pcall(compile, cpu) end
  if not works then absence = ("%s does not work: %s"):format(path, cause(failure)) end
  row("compiler", absence or path)
end

--- Prints the report.
---@param editor_problem? string why libedit cannot be used
---@param device? string what `--device` asks for
function info.print(editor_problem, device)
  io.stdout:write(("Moonfuse %s, %s, %s %s\n"):format(mf.version, jit.version, jit.os, jit.arch))

  heading("Devices")
  local cpu, gpu = describe_device("cpu"), nil
  for ordinal = 0, math.max(C.mf_cuda_device_count(), 1) - 1 do gpu = describe_device("cuda:" .. ordinal) or gpu end
  local has_default, default = pcall(function()
    if device then mf.set_device(device) end
    return mf.device()
  end)
  row("default", has_default and default or missing(default))

  heading("Libraries")
  row("Moonfuse", mapped("libmoonfuse"))
  describe_library("OpenBLAS", "libopenblas", multiply, cpu)
  describe_library("FFTW", "libfftw3", transform, cpu)
  describe_library("libzip", "libzip%.", archive, cpu)
  describe_library("driver", "libcuda%.", function() end, gpu)
  describe_library("NVRTC", "libnvrtc%.", compile, gpu)
  describe_library("cuBLAS", "libcublas%.", multiply, gpu)
  describe_library("cuFFT", "libcufft%.", transform, gpu)
  describe_library("cuDNN", "libcudnn_cnn%.", convolve, gpu)
  row("libedit", editor_problem and missing(editor_problem) or mapped("libedit"))

  heading("Kernels")
  describe_compiler(cpu)
  local folder, absence = located(C.mf_locate_cache)
  row("cache", folder or absence)
  if cpu then row("jit", mf.config().jit) end
end

return info
