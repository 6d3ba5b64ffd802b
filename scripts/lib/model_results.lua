-- Moonfuse's side of scripts/compare-models. It reads job.json in the folder that it is given, saves what the models
-- compute in results.safetensors there, and prints the device and the models' folders.
local mf = require "moonfuse"
local gpt2 = require "models.gpt2"
local resnet = require "models.resnet"

local exchange = arg[1]
local job = require("models.json").read(exchange .. "/job.json")

local function as_tensor(tokens) return mf.tensor(tokens, { dtype = "i64" }) end

local function gpt2_results(folder)
  local tokenizer, model = require("models.tokenizer").load(folder), gpt2.load(folder)
  local texts = {}
  for i, text in ipairs(job.texts) do
    local tokens = tokenizer:encode(text)
    assert(tokenizer:decode(tokens) == text, "decoding does not give back: " .. text)
    texts[i] = as_tensor(tokens)
  end

  local prompt, greedy, stepped = tokenizer:encode(job.prompt), {}, {}
  for token in model:generate(prompt, job.greedy_count) do greedy[#greedy + 1] = token end
  local step = model:new_step()
  for position, token in ipairs(prompt) do stepped[position] = step(as_tensor { token }, position):eval() end
  local logits = model:logits(as_tensor(prompt)):eval()
  return { texts = texts, greedy = as_tensor(greedy), logits = logits, stepped = mf.stack(stepped) }
end

local function resnet_results(folder)
  local model, results = resnet.load(folder), {}
  for i, path in ipairs(job.pictures) do
    local input = model:preprocess(mf.load(path)):eval()
    results[i] = { input = input, logits = model:logits(input):eval() }
  end
  return results
end

require("common.command").run(function()
  local gpt2_folder, resnet_folder = job.gpt2 or gpt2.download(), job.resnet or resnet.download()
  local results = { gpt2 = gpt2_results(gpt2_folder), resnet = resnet_results(resnet_folder) }
  mf.save(exchange .. "/results.safetensors", results)
  print(table.concat({ mf.device(), gpt2_folder, resnet_folder }, "\n"))
end)
