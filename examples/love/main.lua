-- Sparks: a LÖVE game whose particles are one compiled Moonfuse function. See README.md.
local MISSING = [[
This game needs the Lua module "moonfuse", which did not load.

From the root of a Moonfuse checkout, this builds the module and runs the game:
    scripts/run --version && LUA_CPATH='build/lua/?.so;;' love examples/love

After `make install`, use LUA_CPATH='PREFIX/lib/lua/5.1/?.so;;' if Lua does not look there already.

]]

local found, mf = pcall(require, "moonfuse")
if not found then error(MISSING .. tostring(mf), 0) end

local rules = require "rules"
local sparks = require "sparks"
local view = require "view"

local CAPACITY, LABEL_SECONDS = 200000, 0.25

local game, vertices
local labels, labelled_at = { score = "", clock = "", status = "" }, -math.huge
local busy_seconds, steps = 0, 0

function love.load()
  game, vertices = rules.new(sparks.new(CAPACITY)), view.load(CAPACITY)
  game.pool:prepare(game.scene)
end

--- New strings are the only garbage here, so they are made a few times a second.
local function relabel(now)
  labels.score = ("Gates %d   Best %d"):format(game.gates, game.best)
  labels.clock = ("%d s"):format(math.ceil(game.seconds))
  labels.status = ("%d sparks   step and copy %.1f ms on %s"):format(
    game.pool.count, 1000 * busy_seconds / steps, mf.device())
  labelled_at, busy_seconds, steps = now, 0, 0
end

function love.update(dt)
  local x, y = view.mouse()
  local start = love.timer.getTime()
  game.pool:collect(vertices)
  game:update(dt, x, y, love.mouse.isDown(1) and 2.2 or love.mouse.isDown(2) and -1.5 or 1)
  local now = love.timer.getTime()
  busy_seconds, steps = busy_seconds + now - start, steps + 1
  if now - labelled_at > LABEL_SECONDS then relabel(now) end
end

function love.draw() view.draw(game, labels) end

function love.keypressed(key)
  if key == "space" then game:restart() end
  if key == "escape" then love.event.quit() end
end
