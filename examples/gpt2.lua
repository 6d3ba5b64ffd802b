-- Continues a text with GPT-2, and prints it as it goes. The first run downloads the model, of 550 MB.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: gpt2.lua [--model FOLDER] [--tokens 30] [--temperature 0] [--top-k 40] [--seed 0] [PROMPT]"

local options, operands = command.parse(USAGE, {
  model = {},
  tokens = { default = 30, least = 1, whole = true },
  temperature = { default = 0, least = 0 },
  ["top-k"] = { default = 40, least = 1, whole = true },
  seed = { default = 0, least = 0, whole = true },
}, arg)
if operands[2] then command.refuse(USAGE, "too many arguments: put the prompt in quotes") end
local text = operands[1] or "The moon is"

command.run(function()
  local gpt2 = require "models.gpt2"
  local folder = options.model or gpt2.download()
  local tokenizer = require("models.tokenizer").load(folder)
  -- With no prompt, the model starts a new document.
  local prompt = text == "" and { tokenizer.end_of_text } or tokenizer:encode(text)
  local model = gpt2.load(folder)

  mf.random.seed(options.seed)
  local tokens = model:generate(prompt, options.tokens, { temperature = options.temperature, top_k = options["top-k"] })
  io.stdout:setvbuf("no")
  io.write(text)
  local count, start = 0, mf.clock()
  for token in tokens do
    if token == tokenizer.end_of_text then break end
    io.write(tokenizer:decode { token })
    count = count + 1
  end
  io.write("\n")
  io.stderr:write(("%d tokens on %s: %.1f tokens/s\n"):format(count, mf.device(), count / (mf.clock() - start)))
end)
