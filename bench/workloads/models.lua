-- Whole models. GPT-2 and ResNet-18 are those of examples/, with random weights of the published shapes.
local mf = require "moonfuse"
local weights = require "workloads.weights"

local nn, normal = mf.nn, mf.random.normal

local BATCHES, BATCH, CLASSES, RATE = 20, 128, 10, 1e-4

local function pixels_of(hidden) return hidden * 784 / 256 end

local function mlp_inputs(hidden)
  local pixels = pixels_of(hidden)
  return {
    normal { BATCHES, BATCH, pixels }, mf.random.integers(1, CLASSES, { BATCHES, BATCH }),
    normal({ pixels, hidden }, { std = pixels ^ -0.5 }), mf.zeros(hidden),
    normal({ hidden, CLASSES }, { std = hidden ^ -0.5 }), mf.zeros(CLASSES),
  }
end

local loss_and_gradients = mf.value_and_grad(function(p, x, labels)
  return nn.cross_entropy(nn.linear(nn.relu(nn.linear(x, p[1], p[2])), p[3], p[4]), labels)
end)

--- A run is one pass over the batches. Its last loss depends on every gradient and update before it.
local function prepare_mlp(inputs)
  local params, images, labels = {}, {}, {}
  for i = 1, 4 do params[i] = inputs[2 + i]:copy() end
  for i = 1, BATCHES do images[i], labels[i] = mf.eval(inputs[1][i]:copy(), inputs[2][i]:copy()) end
  local optimizer = mf.optim.adam(params, { lr = RATE })
  local train = mf.compile(function(x, y)
    local loss, gradients = loss_and_gradients(params, x, y)
    optimizer:step(gradients)
    return loss
  end)
  return function()
    local loss
    for i = 1, BATCHES do loss = train(images[i], labels[i]) end
    return loss
  end
end

local TOKENS = 16
local GPT2 = {
  [16] = { layers = 2, heads = 2, channels = 16, positions = TOKENS, vocabulary = 101 },
  [768] = { layers = 12, heads = 12, channels = 768, positions = 1024, vocabulary = 50257 },
}

local function gpt2_parameters(channels)
  return channels * (12 * GPT2[channels].layers * channels + GPT2[channels].vocabulary)
end

--- A run decodes greedily from one token, reading each as it comes, and gives the last logits.
local function prepare_gpt2(_, folder)
  local step = require("models.gpt2").load(folder):new_step(TOKENS)
  return function(token)
    local logits
    for position = 1, TOKENS do
      logits = step(token, position)
      token = logits:argmax():reshape(1)
      token:item()
    end
    return logits
  end
end

local function prepare_resnet(_, folder)
  local model = require("models.resnet").load(folder)
  return mf.compile(function(images) return model:logits(images) end)
end

---@type bench.Group
return {
  name = "models", title = "Models", has_floor = true,
  {
    name = "mlp", title = "a training step of 784-256-10, batch 128, Adam", target = 1.5,
    sizes = { small = 16, standard = 256, large = 256 }, steps = BATCHES,
    operations = function(hidden) return 2 * BATCH * hidden * (2 * pixels_of(hidden) + 3 * CLASSES) end,
    -- The batch; and the weights and Adam's two moments, which are also written.
    traffic = function(hidden)
      local state = 3 * 4 * hidden * (pixels_of(hidden) + CLASSES)
      return state + 4 * BATCH * pixels_of(hidden), state
    end,
    inputs = mlp_inputs, prepare = prepare_mlp,
  },
  {
    name = "gpt2", title = "a token of the 124M model, decoding 16", target = 1.2,
    sizes = { small = 16, standard = 768, large = 768 }, steps = TOKENS,
    operations = function(channels) return 2 * gpt2_parameters(channels) end,
    traffic = function(channels) return 4 * gpt2_parameters(channels), 0 end,
    inputs = function(channels, folder)
      weights.save_gpt2(folder, GPT2[channels])
      return { mf.tensor({ 42 }, { dtype = "i64" }) }
    end,
    prepare = prepare_gpt2,
  },
  {
    name = "resnet", title = "ResNet-18 on one image of 224²", target = 0.8,
    sizes = { small = 4, standard = 64, large = 64 },
    operations = function(width) return 3.63e9 * (width / 64) ^ 4 end,
    traffic = function(width) return 4 * 11.7e6 * (width / 64) ^ 2, 0 end,
    inputs = function(width, folder)
      weights.save_resnet18(folder, width)
      return { normal { 1, 3.5 * width, 3.5 * width, 3 } }
    end,
    prepare = prepare_resnet,
  },
}
