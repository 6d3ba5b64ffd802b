-- The simulation, with no LÖVE in it: a pool of sparks that are born, follow a lure, and die.
--
-- The live sparks are the first `count` of each array. A step appends the newborn, moves them all, and packs the
-- survivors at the front again. Both counts are variables, so one compiled function serves every frame.
local ffi = require "ffi"
local mf = require "moonfuse"

local sparks = { WIDTH = 1280, HEIGHT = 720, MAX_BIRTHS = 4096, LIFETIME = 9, VERTEX_BYTES = 16 }

local SOURCES, DRAG, PULL, SWIRL, WIND = 5, 0.8, 380, 130, 130

---@class sparks.Circle
---@field x number
---@field y number
---@field radius number

--- What a step needs to know. Its numbers may change at each step.
---@class sparks.Scene
---@field dt number
---@field time number
---@field lure { x: number, y: number, strength: number }
---@field gate sparks.Circle a spark that enters it is caught
---@field void sparks.Circle draws sparks in, and destroys them

--- Jets that circle the field, and aim along their path.
local function newborn(count, time)
  local function uniform() return mf.random.uniform { count } end
  local around = mf.floor(uniform() * SOURCES) * (2 * math.pi / SOURCES) + 0.11 * time
  local spread = uniform() + uniform() - 1
  local heading, speed = around + 1.9 + 0.5 * mf.sin(1.3 * time + around) + 0.22 * spread, 120 + 220 * uniform()
  return {
    x = sparks.WIDTH * (0.5 + 0.43 * mf.cos(around)), y = sparks.HEIGHT * (0.5 + 0.41 * mf.sin(around)),
    vx = speed * mf.cos(heading), vy = speed * mf.sin(heading), life = sparks.LIFETIME * (0.5 + 0.5 * uniform()),
  }
end

local function is_inside(circle, x, y)
  return (mf.square(x - circle.x) + mf.square(y - circle.y)):lt(circle.radius ^ 2)
end

local function acceleration(s, scene)
  local dx, dy = scene.lure.x - s.x, scene.lure.y - s.y
  local lure = scene.lure.strength * mf.rsqrt(dx * dx + dy * dy + 900)
  local ex, ey = scene.void.x - s.x, scene.void.y - s.y
  local void = 900 * scene.void.radius / (ex * ex + ey * ey + 2500)
  -- Each part of the wind depends on the other coordinate, so it folds the streams without bunching them.
  local wind_x, wind_y = mf.sin(s.y / 47 + 0.7 * scene.time), mf.sin(s.x / 61 - 0.9 * scene.time)
  return lure * (PULL * dx - SWIRL * dy) + void * ex + WIND * wind_x - DRAG * s.vx,
    lure * (PULL * dy + SWIRL * dx) + void * ey + WIND * wind_y - DRAG * s.vy
end

local function moved(s, scene)
  local ax, ay = acceleration(s, scene)
  local vx, vy = s.vx + ax * scene.dt, s.vy + ay * scene.dt
  return { x = s.x + vx * scene.dt, y = s.y + vy * scene.dt, vx = vx, vy = vy, life = s.life - scene.dt }
end

local FIELDS = { "x", "y", "vx", "vy", "life" }

local function compile_step(pool, capacity)
  local n, m = mf.variable("live", 0, capacity), mf.variable("born", 0, math.min(sparks.MAX_BIRTHS, capacity))
  return mf.compile(function(live, born, scene)
    local rows, fresh, s = { { 1, live + born } }, newborn(born, scene.time), {}
    for _, field in ipairs(FIELDS) do
      pool.arrays[field][{ { live + 1, live + born } }] = fresh[field]
      s[field] = pool.arrays[field][rows]
    end
    s = moved(s, scene)

    local caught = is_inside(scene.gate, s.x, s.y)
    local dead = caught:logical_or(is_inside(scene.void, s.x, s.y)):logical_or(s.life:le(0))
    local survivors_first = dead:argsort()
    for _, field in ipairs(FIELDS) do
      s[field] = s[field]:take(survivors_first)
      pool.arrays[field][rows] = s[field]
    end
    pool.vertices[rows] = mf.stack({ s.x, s.y, mf.sqrt(s.vx * s.vx + s.vy * s.vy), s.life }, 2)
    pool.tally:assign_(mf.stack { dead:logical_not():sum(), caught:sum() })
  end, { shapes = { n, m } })
end

---@class sparks.Pool
---@field count integer the live sparks, as of the last `collect`
---@field caught integer all that have entered the gate, likewise
---@field capacity integer
---@field arrays table<string, any> a tensor for each field
---@field vertices any `[capacity, 4]`: x, y, speed, and seconds left
---@field tally any the survivors of the last step, and the sparks that it caught
---@field host_tally ffi.cdata*
---@field is_pending boolean whether `count` is older than the last step
---@field copy_options { rows: integer } reused, so that a frame makes no garbage
---@field compiled any
local Pool = {}
Pool.__index = Pool

---@param capacity integer
---@return sparks.Pool
function sparks.new(capacity)
  local pool = setmetatable({
    count = 0, caught = 0, capacity = capacity, arrays = {}, vertices = mf.zeros(capacity, 4),
    tally = mf.zeros(2, { dtype = "i32" }), host_tally = ffi.new("int32_t[2]"), is_pending = false,
    copy_options = { rows = 0 },
  }, Pool)
  for _, field in ipairs(FIELDS) do pool.arrays[field] = mf.zeros(capacity) end
  pool.compiled = compile_step(pool, capacity)
  return pool
end

--- Compiles now what the first step would.
---@param scene sparks.Scene
function Pool:prepare(scene) self.compiled:prepare(0, 0, scene) end

--- Brings `count` and `caught` up to date, and copies the live sparks' vertices to `pointer` if there is one. It
--- waits for the last step, so a frame collects first and steps last: a GPU then works while the frame is drawn.
---@param pointer? ffi.cdata* room for `capacity` vertices
function Pool:collect(pointer)
  if self.is_pending then
    self.tally:copy_to(self.host_tally, 8)
    self.count, self.caught, self.is_pending = self.host_tally[0], self.caught + self.host_tally[1], false
  end
  if pointer then
    self.copy_options.rows = self.count
    self.vertices:copy_to(pointer, self.capacity * sparks.VERTEX_BYTES, self.copy_options)
  end
end

--- Queues one step, with as many of the `births` as there is room for.
---@param births integer
---@param scene sparks.Scene
function Pool:step(births, scene)
  self:collect()
  self.compiled(self.count, math.min(births, sparks.MAX_BIRTHS, self.capacity - self.count), scene)
  self.is_pending = true
end

return sparks
