-- Says what is in PNG or JPEG pictures, with ResNet-18. The first run downloads the model, of 47 MB.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: resnet.lua [--model FOLDER] [--top 5] PICTURE..."

local options, paths = command.parse(USAGE, { model = {}, top = { default = 5, least = 1, whole = true } }, arg)
if not paths[1] then command.refuse(USAGE, "name a picture") end
for _, path in ipairs(paths) do
  if not (path:lower():find("%.png$") or path:lower():find("%.jpe?g$")) then
    command.refuse(USAGE, ("a picture must end in .png, .jpg or .jpeg, not '%s'"):format(path))
  end
end

command.run(function()
  local resnet = require "models.resnet"
  local model = resnet.load(options.model or resnet.download())
  local names = model:class_names()
  for _, path in ipairs(paths) do
    local logits = model:logits(model:preprocess(mf.load(path)))[1]
    local chances, classes = logits:softmax():topk(math.min(options.top, #logits))
    print(("%s, on %s:"):format(path, mf.device()))
    for rank = 1, #classes do print(("%6.2f%%  %s"):format(100 * chances[rank], names[classes[rank]])) end
  end
end)
