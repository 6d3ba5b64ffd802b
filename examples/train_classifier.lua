-- Trains a small convolutional network to name the shape in a noisy picture.
-- A checkpoint holds the parameters, the optimiser and the random stream, so a run that stops and resumes ends on
-- the same bits as one that never stopped.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: train_classifier.lua [STEPS [CHECKPOINT.safetensors [PICTURES]]]"

local steps = command.whole_number(USAGE, arg[1], "STEPS", 1) or 600
local checkpoint = arg[2]
local pictures = command.whole_number(USAGE, arg[3], "PICTURES", 8) or 8000
if checkpoint and not checkpoint:match("%.safetensors$") then
  command.refuse(USAGE, "CHECKPOINT must end in .safetensors")
end
if arg[4] then command.refuse(USAGE, "too many arguments") end

local SIZE, CLASSES, NOISE = 16, 4, 0.12
local BATCH = math.min(48, math.floor(pictures / 4))
local RATE, HALF_LIFE, GROWTH_STEPS = 0.01, 250, 200

--- A ring, a square, a cross or two bars. Each has its own place, size and angle, and is lighter or darker than its
--- ground, so no weighting of the pixels tells the classes apart.
---@param count integer
---@return mf.Tensor images [count, SIZE, SIZE, 1]
---@return mf.Tensor labels [count]
local function generate(count)
  local function draw(low, high) return mf.random.uniform({ count, 1, 1 }, { low = low, high = high }) end
  local labels = mf.random.integers(1, CLASSES, { count })
  local grid = mf.range(1, SIZE) - (SIZE + 1) / 2
  local x, y = grid:reshape(1, SIZE) - draw(-2, 2), grid:reshape(SIZE, 1) - draw(-2, 2)
  local angle, radius = draw(0, math.pi), draw(4, 5.5)
  local u, v = (x * angle:cos() + y * angle:sin()):abs(), (y * angle:cos() - x * angle:sin()):abs()
  local distances = {
    ((u * u + v * v):sqrt() - radius):abs(),
    (u:maximum(v) - 0.85 * radius):abs(),
    u:minimum(v):maximum(u:maximum(v) - radius),
    (u - radius / 2):abs():maximum(v - radius),
  }
  local distance = distances[1]
  for class = 2, CLASSES do distance = mf.where(labels:eq(class):reshape(count, 1, 1), distances[class], distance) end
  local ink = (1.25 - distance):clip(0, 1) * draw(-1, 1):sign()
  return mf.eval((ink + mf.random.normal({ count, SIZE, SIZE }, { std = NOISE })):unsqueeze(4), labels)
end

---@param ... integer the shape of the weights, with the outputs last
---@return { w: mf.Tensor, b: mf.Tensor }
local function layer(...)
  local w = mf.random.normal(...)
  return { w = w * math.sqrt(2 * w:size(-1) / w:numel()), b = mf.zeros(w:size(-1)) }
end

---@param params table
---@param images mf.Tensor [N, SIZE, SIZE, 1]
---@return mf.Tensor logits [N, CLASSES]
local function predict(params, images)
  local x = images
  for depth, conv in ipairs(params.convs) do
    x = mf.nn.relu(mf.nn.conv2d(x, conv.w, { bias = conv.b, padding = "same" }))
    if depth < #params.convs then x = mf.nn.max_pool2d(x, { kernel = 2 }) end
  end
  return mf.nn.linear(x:max { 2, 3 }, params.head.w, params.head.b)
end

local loss_and_gradients = mf.value_and_grad(function(params, images, labels)
  return mf.nn.cross_entropy(predict(params, images), labels)
end)

---@param path string
---@return boolean
local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close() == true
end

mf.random.seed(1)
local images, labels = generate(pictures)
local held_images, held_labels = generate(math.floor(pictures / 4))

local saved = checkpoint and exists(checkpoint) and mf.load(checkpoint, { nested = true })
local params = saved and saved.params or mf.eval {
  convs = { layer(3, 3, 1, 16), layer(3, 3, 16, 32), layer(3, 3, 32, 32) },
  head = layer(32, CLASSES),
}
local optimizer = mf.optim.adam(params)
if saved then
  optimizer:load_state(saved.optimizer)
  mf.random.set_state(saved.random)
end
local done = optimizer:state().step:item()
if saved then print(("resumed after step %d"):format(done)) end

-- Batches start small, when any direction is downhill, and grow. One trace serves every size and rate.
local train = mf.compile(function(count, rate)
  local batch = mf.random.integers(1, pictures, { count })
  local loss, gradients = loss_and_gradients(params, images[batch], labels[batch])
  optimizer:step(gradients, { lr = rate })
  return loss
end, { shapes = { mf.variable("batch", 1, BATCH) } })

local start, curve = mf.clock(), { x = {}, y = {} }
for turn in mf.progress(math.max(steps - done, 0), { label = "training" }) do
  local step = done + turn
  local count = math.min(math.ceil(BATCH / 2 * (1 + step / GROWTH_STEPS)), BATCH)
  local loss = train(count, RATE * 0.5 ^ (step / HALF_LIFE))
  if step % 10 == 0 then
    table.insert(curve.x, step)
    table.insert(curve.y, loss:item())
  end
end
mf.sync()
print(("%d steps on %s in %.1f s"):format(math.max(steps - done, 0), mf.device(), mf.clock() - start))
if #curve.x > 1 then mf.plot.line(curve, { xlabel = "step", ylabel = "loss", logy = true }) end

if checkpoint then
  mf.save(checkpoint, { params = params, optimizer = optimizer:state(), random = mf.random.state() })
end

local is_right = predict(params, held_images):argmax(2):eq(held_labels)
print(("held-out accuracy %.2f%%"):format(100 * is_right:mean():item()))
