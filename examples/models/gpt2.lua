-- GPT-2, from the files that the transformers library writes. Tokens and positions count from 1.
-- Shapes: S tokens given, T positions in the cache, D channels in H heads, V tokens in the vocabulary.
local mf = require "moonfuse"
local hub = require "models.hub"
local json = require "models.json"

local nn = mf.nn

---@class examples.Gpt2
---@field config table
---@field weights table
local Gpt2 = {}
Gpt2.__index = Gpt2

local function linear(x, layer) return nn.linear(x, layer.weight, layer.bias) end

function Gpt2:normalise(x, layer)
  return nn.layer_norm(x, layer.weight, layer.bias, { eps = self.config.layer_norm_epsilon })
end

--- Adds the keys and values of x, [S, D], to the cache from `position` on, and attends to all up to there.
function Gpt2:attend(x, layer, cache, position)
  local count, last = #x, position + (#x - 1)
  local heads = linear(x, layer.c_attn):reshape { count, 3, self.config.n_head, -1 }:permute { 2, 3, 1, 4 }
  local query, key, value = heads[1], heads[2], heads[3] -- each [H, S, D/H]

  local new, so_far = { {}, { position, last } }, { {}, { 1, last } }
  cache.keys[new] = key
  cache.values[new] = value
  local mixed = nn.attention(query, cache.keys[so_far], cache.values[so_far], { causal = count > 1 })
  return linear(mixed:transpose(1, 2):reshape { count, -1 }, layer.c_proj)
end

local function feed_forward(x, layer)
  return linear(nn.gelu(linear(x, layer.c_fc), { approximate = true }), layer.c_proj)
end

--- The last layer's state, [S, D], for tokens [S] that start at `position`.
function Gpt2:states(tokens, position, caches)
  local weights = self.weights
  local x = nn.embedding(weights.wte.weight, tokens) + weights.wpe.weight[{ { position, position + (#tokens - 1) } }]
  for i, cache in ipairs(caches) do
    local block = weights.h[i - 1]
    x = x + self:attend(self:normalise(x, block.ln_1), block.attn, cache, position)
    x = x + feed_forward(self:normalise(x, block.ln_2), block.mlp)
  end
  return x
end

--- The scores [..., V] of states [..., D].
function Gpt2:scores(x) return self:normalise(x, self.weights.ln_f):matmul(self.weights.lm_head.weight:t()) end

--- Keys and values, each [H, T, D/H], for every layer.
function Gpt2:new_caches(length)
  local config, like = self.config, self.weights.wte.weight
  local function zeros()
    local shape = { config.n_head, length, config.n_embd / config.n_head }
    return mf.zeros(shape, { dtype = like:dtype(), device = like:device() }):eval()
  end
  local caches = {}
  for i = 1, config.n_layer do caches[i] = { keys = zeros(), values = zeros() } end
  return caches
end

--- After each of the tokens, the logits of the next.
---@param tokens mf.Tensor [S]
---@return mf.Tensor logits [S, V]
function Gpt2:logits(tokens) return self:scores(self:states(tokens, 1, self:new_caches(#tokens))) end

--- A function that takes in tokens at a position, and gives the logits of the token after them. It remembers them in
--- a cache of its own, so after the prompt each call is given one token, as a tensor of shape [1]. That step is
--- compiled once, for every position.
---@param length integer? the positions that it has room for; by default all that the model has
---@return fun(tokens: mf.Tensor, position: integer): mf.Tensor
function Gpt2:new_step(length)
  length = length or self.config.n_positions
  local caches = self:new_caches(length)
  local function step(tokens, position) return self:scores(self:states(tokens, position, caches)[-1]) end
  local decode = mf.compile(step, { shapes = { { 1 }, mf.variable("position", 1, length) } })
  return function(tokens, position) return (#tokens == 1 and decode or step)(tokens, position) end
end

---@class examples.Sampling
---@field temperature? number 0, the default, always takes the likeliest token
---@field top_k? integer draw only from this many of the likeliest

---@param logits mf.Tensor [V]
---@param sampling examples.Sampling
---@return mf.Tensor token [1]
local function choose(logits, sampling)
  if (sampling.temperature or 0) == 0 then return logits:argmax():reshape(1) end
  local best, tokens = logits:topk(math.min(sampling.top_k or math.huge, #logits))
  return tokens:take(mf.random.categorical((best - best:max()) / sampling.temperature):reshape(1))
end

--- An iterator over the tokens that follow a prompt. It ends after `count`, or when the model's positions run out.
---@param prompt integer[] not empty
---@param count integer
---@param sampling examples.Sampling?
---@return fun(): integer?
function Gpt2:generate(prompt, count, sampling)
  local limit = self.config.n_positions
  if #prompt > limit then error(("the prompt has %d tokens, and the model takes %d"):format(#prompt, limit), 0) end
  local length = math.min(#prompt + count - 1, limit)
  local step, position = self:new_step(length), 1
  local tokens = mf.tensor(prompt, { dtype = "i64", device = self.weights.wte.weight:device() })
  return function()
    if position + #tokens - 1 > length then return nil end
    local logits = step(tokens, position)
    position, tokens = position + #tokens, choose(logits, sampling or {})
    return tokens:item()
  end
end

local gpt2 = {}

--- The folder of the published model, of 124 million parameters.
---@return string
function gpt2.download()
  return hub.fetch("openai-community/gpt2", { "config.json", "vocab.json", "merges.txt", "model.safetensors" })
end

--- From the config.json and model.safetensors in a folder.
---@param folder string
---@param options? {dtype: string?, device: string?} f32 and the current device by default
---@return examples.Gpt2
function gpt2.load(folder, options)
  options = options or {}
  local config = json.read(folder .. "/config.json")
  if config.model_type ~= "gpt2" or config.activation_function ~= "gelu_new" or config.scale_attn_weights == false
    or config.scale_attn_by_inverse_layer_idx then
    error(folder .. "/config.json does not describe a plain GPT-2", 0)
  end
  local file = mf.load(folder .. "/model.safetensors",
    { nested = true, dtype = options.dtype or "f32", device = options.device })
  local weights = file.transformer or file
  if not (weights.wte and weights.h and weights.h[config.n_layer - 1]) then
    error(folder .. "/model.safetensors lacks the weights that config.json describes", 0)
  end
  weights.lm_head = file.lm_head or weights.wte
  -- The published file has each layer's causal mask, which is of no use here.
  for _, block in pairs(weights.h) do block.attn.bias = nil end
  return setmetatable({ config = config, weights = weights }, Gpt2)
end

return gpt2
