-- ResNet-18 and ResNet-34 for inference, from the files that timm writes. Images are [N, H, W, C].
local mf = require "moonfuse"
local hub = require "models.hub"
local json = require "models.json"
local preprocess = require "models.preprocess"

local nn = mf.nn

local BATCH_NORM_EPSILON = 1e-5
local IMAGENET_CLASSES = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$") .. "imagenet_classes.txt"

---@class examples.Resnet
---@field config table
---@field stem table
---@field blocks table[]
---@field head table
local Resnet = {}
Resnet.__index = Resnet

local function convolve(x, layer) return nn.conv2d(x, layer.weight, layer.options) end

local function residual_block(x, block)
  local change = convolve(nn.relu(convolve(x, block.first)), block.second)
  return nn.relu(change + (block.shortcut and convolve(x, block.shortcut) or x))
end

---@param images mf.Tensor [N, H, W, 3]
---@return mf.Tensor logits [N, classes]
function Resnet:logits(images)
  local x = nn.max_pool2d(nn.relu(convolve(images, self.stem)), { kernel = 3, stride = 2, padding = 1 })
  for _, block in ipairs(self.blocks) do x = residual_block(x, block) end
  return nn.linear(x:mean { 2, 3 }, self.head.weight, self.head.bias)
end

---@param picture mf.Tensor u8 [H, W, C], as mf.load gives it
---@return mf.Tensor images a batch of one
function Resnet:preprocess(picture)
  return preprocess(picture, self.config.pretrained_cfg):unsqueeze(1):astype(self.head.weight:dtype())
end

--- The model's own names for its classes, else ImageNet's if it has as many, else their numbers.
---@return string[]
function Resnet:class_names()
  if self.config.label_names then return self.config.label_names end
  local names, count = {}, #self.head.bias
  for name in io.lines(IMAGENET_CLASSES) do names[#names + 1] = name end
  if #names == count then return names end
  names = {}
  for class = 1, count do names[class] = "class " .. class end
  return names
end

--- A convolution with the batch norm after it folded in. PyTorch's kernels are [OC, C, KH, KW].
local function fold(convolution, norm, stride, dtype)
  local kernel = convolution.weight:permute { 3, 4, 2, 1 }
  local scale = norm.weight * mf.rsqrt(norm.running_var + BATCH_NORM_EPSILON)
  local weight, bias = mf.eval((kernel * scale):astype(dtype), (norm.bias - norm.running_mean * scale):astype(dtype))
  return { weight = weight, options = { bias = bias, stride = stride, padding = (#kernel - 1) / 2 } }
end

local function fold_block(block, stride, dtype)
  return {
    first = fold(block.conv1, block.bn1, stride, dtype),
    second = fold(block.conv2, block.bn2, 1, dtype),
    shortcut = block.downsample and fold(block.downsample[0], block.downsample[1], stride, dtype),
  }
end

local resnet = {}

--- The folder of the published ResNet-18, which was trained on ImageNet.
---@return string
function resnet.download() return hub.fetch("timm/resnet18.a1_in1k", { "config.json", "model.safetensors" }) end

--- From the config.json and model.safetensors in a folder.
---@param folder string
---@param options? {dtype: string?, device: string?} f32 and the current device by default
---@return examples.Resnet
function resnet.load(folder, options)
  options = options or {}
  local config, dtype = json.read(folder .. "/config.json"), options.dtype or "f32"
  if config.architecture ~= "resnet18" and config.architecture ~= "resnet34" then
    error(folder .. "/config.json does not describe timm's resnet18 or resnet34", 0)
  end
  local file = mf.load(folder .. "/model.safetensors", { nested = true, dtype = "f32", device = options.device })
  if not (file.conv1 and file.layer4 and file.fc) then
    error(folder .. "/model.safetensors lacks the weights that config.json describes", 0)
  end

  local blocks = {}
  for stage = 1, 4 do
    local layer = file["layer" .. stage]
    -- PyTorch numbers them from 0. The first block of each later stage halves the image.
    for i = 0, #layer do blocks[#blocks + 1] = fold_block(layer[i], (stage > 1 and i == 0) and 2 or 1, dtype) end
  end
  local head = mf.eval { weight = file.fc.weight:t():astype(dtype), bias = file.fc.bias:astype(dtype) }
  local stem = fold(file.conv1, file.bn1, 2, dtype)
  return setmetatable({ config = config, stem = stem, blocks = blocks, head = head }, Resnet)
end

return resnet
