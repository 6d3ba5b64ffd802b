-- The game: fill gates with sparks before the time runs out. Each gate buys seconds, and the next needs more sparks.
local sparks = require "sparks"

local WIDTH, HEIGHT = sparks.WIDTH, sparks.HEIGHT
local START_SECONDS, BONUS_SECONDS, FIRST_QUOTA, QUOTA_GROWTH = 45, 5, 50000, 1.1
local BIRTHS_A_SECOND, LONGEST_STEP, GATE_RADIUS = 36000, 1 / 30, 42
local GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

---@class sparks.Game
---@field pool sparks.Pool
---@field scene sparks.Scene
---@field gates integer filled in this round
---@field best integer
---@field seconds number left in this round
---@field quota number the sparks that fill this gate
---@field opened_at integer `pool.caught` when it opened
local Game = {}
Game.__index = Game

local function open_gate(game)
  local gate, angle = game.scene.gate, 5.9 + game.gates * GOLDEN_ANGLE
  gate.x, gate.y = WIDTH * (0.5 + 0.3 * math.cos(angle)), HEIGHT * (0.5 + 0.28 * math.sin(angle))
  gate.radius = GATE_RADIUS
  game.quota, game.opened_at = FIRST_QUOTA * QUOTA_GROWTH ^ game.gates, game.pool.caught
end

function Game:restart()
  self.gates, self.seconds = 0, START_SECONDS
  open_gate(self)
end

--- How full the gate is, from 0 to 1.
---@return number
function Game:progress() return (math.min((self.pool.caught - self.opened_at) / self.quota, 1)) end

--- Scores what the pool has collected, and queues its next step.
---@param dt number
---@param x number where the lure is
---@param y number
---@param strength number 1 draws sparks gently; below 0 drives them away
function Game:update(dt, x, y, strength)
  local scene = self.scene
  scene.dt = math.min(dt, LONGEST_STEP)
  scene.time = scene.time + scene.dt
  scene.lure.x, scene.lure.y, scene.lure.strength = x, y, strength
  scene.void.x = WIDTH * (0.5 + 0.33 * math.sin(0.23 * scene.time + 2.2))
  scene.void.y = HEIGHT * (0.5 + 0.3 * math.sin(0.17 * scene.time - 0.6))

  if self.seconds > 0 and self:progress() == 1 then
    self.gates, self.seconds = self.gates + 1, self.seconds + BONUS_SECONDS
    self.best = math.max(self.best, self.gates)
    open_gate(self)
  end
  self.seconds = math.max(self.seconds - scene.dt, 0)
  if self.seconds == 0 then scene.gate.radius = 0 end
  self.pool:step(math.ceil(BIRTHS_A_SECOND * scene.dt), scene)
end

local rules = {}

---@param pool sparks.Pool
---@return sparks.Game
function rules.new(pool)
  local scene = {
    dt = 0, time = 0, lure = { x = 0, y = 0, strength = 0 },
    gate = { x = 0, y = 0, radius = 0 }, void = { x = 0, y = 0, radius = 26 },
  }
  local game = setmetatable({ pool = pool, scene = scene, best = 0 }, Game)
  game:restart()
  return game
end

return rules
