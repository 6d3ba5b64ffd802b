-- Writes models with random weights, in the files that examples/models reads.
local mf = require "moonfuse"

local weights = {}

local function around(mean, std, shape) return mf.random.normal(shape, { mean = mean, std = std }):eval() end

local function save(folder, config, tensors)
  local file = assert(io.open(folder .. "/config.json", "w"))
  file:write(config)
  file:close()
  mf.save(folder .. "/model.safetensors", tensors)
end

local GPT2_CONFIG = [[{"model_type": "gpt2", "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5,
  "n_layer": %d, "n_head": %d, "n_embd": %d, "n_positions": %d}]]

---@param folder string
---@param shape {layers: integer, heads: integer, channels: integer, positions: integer, vocabulary: integer}
function weights.save_gpt2(folder, shape)
  local channels = shape.channels
  local function norm() return { weight = around(1, 0.1, { channels }), bias = around(0, 0.1, { channels }) } end
  local function linear(from, to) return { weight = around(0, 0.02, { from, to }), bias = around(0, 0.02, { to }) } end
  local blocks = {}
  for i = 0, shape.layers - 1 do
    blocks[i] = {
      ln_1 = norm(), attn = { c_attn = linear(channels, 3 * channels), c_proj = linear(channels, channels) },
      ln_2 = norm(), mlp = { c_fc = linear(channels, 4 * channels), c_proj = linear(4 * channels, channels) },
    }
  end
  save(folder, GPT2_CONFIG:format(shape.layers, shape.heads, channels, shape.positions), {
    wte = { weight = around(0, 0.02, { shape.vocabulary, channels }) },
    wpe = { weight = around(0, 0.02, { shape.positions, channels }) },
    h = blocks, ln_f = norm(),
  })
end

local function convolution(from, to, side)
  return { weight = around(0, math.sqrt(1 / (from * side * side)), { to, from, side, side }) }
end

local function batch_norm(channels)
  return {
    weight = around(1, 0.1, { channels }), bias = around(0, 0.1, { channels }),
    running_mean = around(0, 0.1, { channels }), running_var = around(1, 0.1, { channels }),
  }
end

local function residual_block(from, to)
  return {
    conv1 = convolution(from, to, 3), bn1 = batch_norm(to), conv2 = convolution(to, to, 3), bn2 = batch_norm(to),
    downsample = from ~= to and { [0] = convolution(from, to, 1), batch_norm(to) } or nil,
  }
end

---@param folder string
---@param width integer the channels of the first stage: 64 in the published model
function weights.save_resnet18(folder, width)
  local tensors, from = { conv1 = convolution(3, width, 7), bn1 = batch_norm(width) }, width
  for stage = 1, 4 do
    local to = width * 2 ^ (stage - 1)
    tensors["layer" .. stage], from = { [0] = residual_block(from, to), residual_block(to, to) }, to
  end
  tensors.fc = { weight = around(0, 0.05, { 1000, from }), bias = around(0, 0.05, { 1000 }) }
  save(folder, '{"architecture": "resnet18"}', tensors)
end

return weights
