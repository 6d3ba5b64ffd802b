-- A good call of every public function, with each of its arguments. Names without a colon are in `mf`.
-- The arguments are source, with the names of props.lua, in which `folder` is a place for files.
local props = require "support.wrong.props"
local public = require "support.public"

local GROUPS = {
  { "", "clock devices reclaim stats sync random.state" },
  { "x", [[neg abs sign square sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
    erf floor ceil round trunc isnan isinf isfinite logical_not real imag conj angle shape ndim numel dtype device
    totable copy flatten t nonzero free stop_gradient is_tensor is_error is_buffer is_shared nn.relu nn.sigmoid nn.silu
    nn.softplus]] },
  { "x, x", [[add sub mul div floor_div mod pow atan2 minimum maximum eq ne lt le gt ge logical_and logical_or
    logical_xor complex matmul assign_ add_ sub_ mul_ div_ nn.mse]] },
  { "indices", "bit_not" },
  { "indices, indices", "bit_and bit_or bit_xor shift_left shift_right" },
  { "x, x, x", "clip" },
  { "mask, x, x", "where" },
  { "one", "item" },
  { "v, v", "dot outer meshgrid" },
  { "x, { x }", "eval keep" },
  { "x, x, {}", "allclose" },
  { "'ij,j->i', x, v", "einsum" },

  { "{ { 1, 2 }, { 3, 4 } }, {}", "tensor" },
  { "{ 2, 2 }, {}", "zeros ones random.uniform random.normal" },
  { "{ 2, 2 }, 1, {}", "full" },
  { "2, {}", "eye random.permutation progress" },
  { "1, 4, 2, {}", "range linspace" },
  { "4, 1, {}", "fft.fftfreq fft.rfftfreq" },
  { "1, 4, { 2 }, {}", "random.integers" },
  { "1", "random.seed" },
  { "{ 1, 2 }", "random.set_state" },
  { "x, 'f32'", "astype" },
  { "x, mf.device()", "to" },
  { "mf.device()", "set_device" },
  { "{}", "config context stream" },

  { "x, {}", [[zeros_like ones_like explain random.categorical nn.gelu fft.fft fft.ifft fft.rfft fft.irfft]] },
  { "x, { shape = { 2, 2 }, axes = { 1, 2 } }",
    "fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn" },
  { "x, 1", [[size unsqueeze tril triu cumsum cumprod fill_ softmax log_softmax nn.softmax nn.log_softmax
    nn.leaky_relu]] },
  { "x, { 1 }", "flip fft.fftshift fft.ifftshift" },
  { "x:unsqueeze(1), { 1 }", "squeeze" },
  { "x, { 1 }, {}", "sum prod mean var std min max any all norm" },
  { "x, 1, {}", "argmin argmax sort argsort logsumexp nn.logsumexp full_like" },
  { "x, 1, 2, {}", "topk" },
  { "x, { 2, 1 }", "permute tile nn.embedding nn.cross_entropy" },
  { "x, { 2, 2 }", "reshape expand" },
  { "x, 2, 1", "transpose split" },
  { "x, { 1 }, { 2 }", "roll" },
  { "x, 1, 1, 2, 1", "slice" },
  { "x, { { 1, 0 }, { 0, 1 } }, {}", "pad" },
  { "x, { { 1, 0 }, { 0, 1 } }, { mode = 'reflect' }", "pad" },
  { "{ x, x }, 1", "concat stack" },
  { "x, indices, 1", "take gather" },
  { "x, indices, x, 1", "scatter scatter_add" },

  { "x, 0.5", "nn.dropout" },
  { "x, v, v, {}", "nn.layer_norm" },
  { "x, v, {}", "nn.rms_norm" },
  { "image, 2, v, v, {}", "nn.group_norm" },
  { "image, v, v, v, v, {}", "nn.batch_norm" },
  { "x, x, v", "nn.linear" },
  { "x, x, x, {}", "nn.attention" },
  { "image, filter, { stride = { 1, 1 }, padding = { 0, 0, 0, 0 } }", "nn.conv2d nn.depthwise_conv2d" },
  { "image, filter, pointwise, {}", "nn.separable_conv2d" },
  { "image, filter, offsets, {}", "nn.deformable_conv2d" },
  { "image, { kernel = { 2, 2 } }", "nn.max_pool2d nn.avg_pool2d" },

  { "total", "grad value_and_grad" },
  { "nothing", "timeit" },
  { "total, x", "scope profile" },
  { "total, { shapes = { { n, 2 } }, static = { 2 } }", "compile" },
  { "'n', 1, 8", "variable" },
  { "compiled, { x }, x", "compiled:into" },
  { "compiled, x", "compiled:prepare" },
  { "{ w = v }, {}", "optim.sgd" },
  { "{ w = v }, { betas = { 0.5, 0.5 } }", "optim.adam" },
  { "optimizer, { w = v }, {}", "optimizer:step" },
  { "optimizer, optimizer:state()", "optimizer:load_state" },

  { "4, 'f32', {}", "buffer" },
  { "buffer, 2, buffer, 1, 2, {}", "copy_range" },
  { "buffer, { 1, 2, 3, 4 }, {}", "buffer:write" },
  { "buffer, { 2, 2 }", "buffer:tensor" },
  { "stream, event", "stream:wait" },
  { "event, event", "event:elapsed" },
  { "{ m = 2, n = 2, k = 2 }", "plan.matmul" },
  { "{ shape = { 4 } }", "plan.fft" },
  { "{ input = { 1, 3, 3, 2 }, kernel = { 2, 2, 2, 1 } }", "plan.conv2d" },
  { "live.matmul_plan, buffer, buffer, buffer, {}", "matmul_plan:run" },
  { "live.fft_plan, buffer, mf.buffer(3, 'c64'), {}", "fft_plan:run" },
  { "live.conv2d_plan, buffer, buffer, buffer, { workspace = mf.buffer(live.conv2d_plan:workspace_bytes() + 1) }",
    "conv2d_plan:run" },
  { "{ name = 'fill', params = 'float *y', body = 'y[i] = 1;' }", "kernel" },
  { "live.kernel, 2, 1, x, buffer, {}", "kernel:launch" },
  { "live.kernel, {}", "kernel:prepare" },

  { "memory, { 2, 2 }, {}", "from_pointer" },
  { "x, memory, 16, {}", "copy_to copy_from_" },
  { "x, readback, {}", "read_async" },
  { "mf.ones(0), {}", "to_dlpack" },
  { "offer, {}", "from_dlpack" },

  { "folder .. '/x.npy', x, {}", "save" },
  { "folder .. '/x.png', x, {}", "save" },
  { "folder .. '/x.npz', { w = x }, {}", "save" },
  { "folder .. '/x.safetensors', { w = { x } }, {}", "save" },
  { "folder .. '/x.csv', x, { columns = { 'a', 'b' } }", "save" },
  { "'tests/fixtures/files/small.npz', {}", "load" },
  { "'tests/fixtures/files/table.csv', { columns = { 1 } }", "load" },
  { "{ x = v, y = v }, { labels = { 'a' } }", "plot.line plot.scatter" },
  { "v, {}", "plot.hist" },
  { "x, {}", "plot.image" },
}

local samples = {}

--- The samples of a public function, each `{source=, make=}`. A method with none is tried on its object alone.
function samples.of(name)
  local list = {}
  local function add(source) list[#list + 1] = { source = source, make = props.compile(source) } end
  for _, group in ipairs(GROUPS) do
    for word in group[2]:gmatch("%S+") do
      if word == name or "mf." .. word == name then add(group[1]) end
    end
  end
  local kind = name:match("^(.*):")
  if #list == 0 and public.objects[kind] then add(kind) end
  return list
end

local function pack(...) return { n = select("#", ...), ... } end

local function complaint(f, arguments)
  local succeeded, err = pcall(f, unpack(arguments, 1, arguments.n))
  return not succeeded and type(err) == "table" and err.fields.expected or ""
end

--- The most arguments that `f` says it takes, or nil if it has no such bound.
function samples.arity(f, sample)
  local arguments = pack(sample.make())
  for _ = 1, 4 do arguments.n, arguments[arguments.n + 1] = arguments.n + 1, true end
  local expected = tostring(complaint(f, arguments))
  return expected == "no arguments" and 0 or tonumber(expected:match("^at most (%d+) argument"))
end

--- The keys that `f` says it takes in the table at one position of a sample, if that is a table of options.
function samples.options(f, sample, position)
  local arguments, keys = pack(sample.make()), {}
  if type(arguments[position]) ~= "table" then return keys end
  arguments[position]["?"] = true
  local listed = tostring(complaint(f, arguments)):match("^one of the options (.*)")
  for key in (listed or ""):gmatch("[%w_]+") do keys[#keys + 1] = key end
  return keys
end

return samples
