-- The code of the model examples, on the tiny models that scripts/fixtures/models.py writes.
package.path = "examples/?.lua;" .. package.path
local mf = require "moonfuse"
local expect = require "support.expect"
local shell = require "support.shell"
local gpt2 = require "models.gpt2"
local json = require "models.json"
local resnet = require "models.resnet"
local words = require "models.words"

local GPT2, RESNET = "tests/fixtures/models/gpt2", "tests/fixtures/models/resnet"

local tokenizer = require("models.tokenizer").load(GPT2)
local expected = json.read(GPT2 .. "/expected.json")

local function from_ids(ids)
  local tokens = {}
  for i, id in ipairs(ids) do tokens[i] = id + 1 end
  return tokens
end

local function run(name, ...) return shell.run(shell.moonfuse("examples/" .. name .. ".lua", ...)) end

local function fails(status, problem, ...)
  local result = run(...)
  assert.same({ status, "" }, { result.status, result.stdout })
  assert.matches(problem, result.stderr)
  assert.is_nil(result.stderr:find("traceback"))
end

describe("GPT-2's tokenizer", function()
  it("cuts and merges awkward text as transformers does, and gives it back", function()
    for _, case in ipairs(expected.texts) do
      assert.same(case.words, words.split(case.text))
      assert.same(from_ids(case.ids), tokenizer:encode(case.text))
      assert.equal(case.text, tokenizer:decode(from_ids(case.ids)))
    end
  end)

  it("keeps a zero byte, and refuses what is not UTF-8", function()
    assert.equal("a\0b", tokenizer:decode(tokenizer:encode("a\0b")))
    assert.error_matches(function() tokenizer:encode("fine until caf\233") end, "UTF%-8")
  end)
end)

describe("GPT-2", function()
  local model, wanted = gpt2.load(GPT2), mf.load(GPT2 .. "/expected.safetensors")
  local prompt = from_ids(wanted.ids:totable())

  local function generate(start, count, sampling)
    local tokens = {}
    for token in model:generate(start, count, sampling) do tokens[#tokens + 1] = token end
    return tokens
  end

  it("gives PyTorch's logits for a whole prompt", function()
    expect.close(model:logits(mf.tensor(prompt, { dtype = "i64" })), wanted.logits, 1e-4)
  end)

  it("gives the same a token at a time", function()
    local step = model:new_step()
    for position, token in ipairs(prompt) do
      expect.close(step(mf.tensor({ token }, { dtype = "i64" }), position), wanted.logits[position], 1e-4)
    end
  end)

  it("gives PyTorch's greedy tokens, also when sampling leaves no choice", function()
    for _, sampling in ipairs { {}, { temperature = 5, top_k = 1 }, { temperature = 1e-6 } } do
      assert.same(from_ids(expected.greedy), generate(prompt, #expected.greedy, sampling))
    end
  end)

  it("samples from the likeliest tokens, by the seed", function()
    local function draw(seed)
      mf.random.seed(seed)
      return generate(prompt, 1, { temperature = 100, top_k = 2 })[1]
    end
    local drawn, _, best = {}, wanted.logits[-1]:topk(2)
    for seed = 1, 12 do drawn[draw(seed)] = true end
    assert.same({ [best[1]] = true, [best[2]] = true }, drawn)
    assert.same({ draw(1), draw(2), draw(3) }, { draw(1), draw(2), draw(3) })
  end)

  it("stops when its positions run out", function()
    assert.equal(model.config.n_positions - #prompt + 1, #generate(prompt, 1000))
  end)

  it("prints the prompt and what follows it", function()
    local result = run("gpt2", "--model", GPT2, "--tokens", #expected.greedy, "--", expected.prompt)
    assert.equal(expected.prompt .. tokenizer:decode(from_ids(expected.greedy)) .. "\n", result.stdout, result.stderr)
    assert.matches("8 tokens on " .. mf.device(), result.stderr, 1, true)
  end)

  it("explains bad arguments and folders", function()
    fails(2, "tokens must be a whole number.*\nusage: gpt2", "gpt2", "--model", GPT2, "--tokens", 1.5)
    fails(2, "temperature must be a number from 0", "gpt2", "--model", GPT2, "--temperature", "nan")
    fails(2, "a value must follow", "gpt2", "--model")
    fails(2, "no option %-%-size", "gpt2", "--model", GPT2, "--size", 1)
    fails(2, "in quotes", "gpt2", "--model", GPT2, "two", "words")
    fails(1, "the model takes 32", "gpt2", "--model", GPT2, ("x "):rep(40))
    fails(1, "vocab.json", "gpt2", "--model", RESNET)
  end)
end)

describe("ResNet", function()
  local model, wanted = resnet.load(RESNET), mf.load(RESNET .. "/expected.safetensors", { nested = true })

  for _, name in ipairs { "wide", "small" } do
    it(("gives timm's input and logits for the %s picture"):format(name), function()
      local input = model:preprocess(mf.load(("%s/%s.png"):format(RESNET, name))):eval()
      expect.close(input, wanted[name].input, 1e-6)
      expect.close(model:logits(input), wanted[name].logits, 1e-4)
    end)
  end

  it("prints the likeliest classes by name", function()
    local result = run("resnet", "--model", RESNET, "--top", 1, RESNET .. "/wide.png")
    local percent, name = result.stdout:match(":\n *([%d.]+)%%  (%a+)\n$")
    assert.equal(model.config.label_names[wanted.wide.logits:argmax():item()], name, result.stderr)
    expect.close(tonumber(percent), 100 * wanted.wide.logits:softmax():max():item(), 1e-3)
  end)

  it("names classes as ImageNet does if there are 1,000, and else by number", function()
    local nameless = setmetatable({ config = {}, head = { bias = mf.zeros(1000) } }, getmetatable(model))
    assert.same({ "tench", "tabby" }, { nameless:class_names()[1], nameless:class_names()[282] })
    nameless.head.bias = mf.zeros(2)
    assert.same({ "class 1", "class 2" }, nameless:class_names())
  end)

  it("explains bad arguments and folders", function()
    fails(2, "name a picture\nusage: resnet", "resnet", "--model", RESNET)
    fails(2, "must end in", "resnet", "--model", RESNET, "x.gif")
    fails(1, "IO_ERROR.*absent.png", "resnet", "--model", RESNET, "absent.png")
    fails(1, "does not describe", "resnet", "--model", GPT2, "x.png")
  end)
end)

describe("downloading a model", function()
  local folder, mirror, cached
  before_each(function()
    folder = shell.make_folder()
    mirror, cached = folder .. "/hub/maker/model/resolve/main", folder .. "/it's cached/maker/model"
    shell.run("mkdir -p " .. shell.quote(mirror))
    shell.write(mirror .. "/a.json", "first")
  end)
  after_each(function() shell.remove_folder(folder) end)

  local function fetch(name, environment)
    local code = ("package.path = 'examples/?.lua' print(require('models.hub').fetch('maker/model', {%q}))")
      :format(name)
    return shell.run(("HF_ENDPOINT=%s MOONFUSE_MODELS_DIR=%s %s %s"):format(shell.quote("file://" .. folder .. "/hub/"),
      shell.quote(folder .. "/it's cached"), environment or "", shell.moonfuse("-e", code)))
  end

  local with_curl = shell.run("command -v curl").status == 0 and it or pending

  with_curl("fetches from HF_ENDPOINT once", function()
    assert.equal(cached .. "\n", fetch("a.json").stdout)
    shell.write(mirror .. "/a.json", "second")
    assert.same({ status = 0, stdout = cached .. "\n", stderr = "" }, fetch("a.json"))
    assert.equal("first", shell.read(cached .. "/a.json"))
    assert.same({ "a.json" }, shell.list(cached))
  end)

  it("keeps nothing of a download that breaks off", function()
    shell.run("mkdir -p " .. shell.quote(cached))
    shell.write(folder .. "/curl", '#!/bin/sh\nwhile [ "$1" != --output ]; do shift; done\necho part >"$2"\nexit 18\n')
    shell.run("chmod +x " .. shell.quote(folder .. "/curl"))
    local result = fetch("a.json", "PATH=" .. shell.quote(folder) .. ':"$PATH"')
    assert.matches("could not download file://.*/a.json.*HF_ENDPOINT", result.stderr)
    assert.same({}, shell.list(cached))
  end)

  it("says when curl is missing", function()
    assert.matches("needs curl", fetch("a.json", "PATH=" .. shell.quote(folder)).stderr)
  end)
end)
