-- The simulation and the rules of examples/love, which need no LÖVE.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"

package.path = "examples/love/?.lua;" .. package.path
local rules, sparks = require "rules", require "sparks"

local CAPACITY, FAR = 300, 1e6

describe("the LÖVE example's", function()
  local pool, scene, vertices

  before_each(function()
    mf.random.seed(1)
    pool, vertices = sparks.new(CAPACITY), ffi.new("struct { float x, y, speed, life; }[?]", CAPACITY)
    scene = {
      dt = 1 / 16, time = 0, lure = { x = 640, y = 360, strength = 1 },
      gate = { x = FAR, y = 0, radius = 0 }, void = { x = FAR, y = 0, radius = 0 },
    }
  end)

  --- The live sparks after some steps.
  local function advance(births, steps)
    for _ = 1, steps or 1 do pool:step(births, scene) end
    pool:collect(vertices)
    local live = {}
    for i = 1, pool.count do
      local v = vertices[i - 1]
      live[i] = { x = v.x, y = v.y, speed = v.speed, life = v.life }
    end
    return live
  end

  local function distance(spark, point) return math.sqrt((spark.x - point.x) ^ 2 + (spark.y - point.y) ^ 2) end

  describe("sparks", function()
    it("are born, from none up to the capacity", function()
      assert.equal(0, #advance(0))
      assert.equal(70, #advance(70))
      assert.equal(210, #advance(70, 2))
      local live = advance(1e9, 2)
      assert.equal(CAPACITY, #live)
      assert.is_true(live[1].life ~= live[2].life and live[CAPACITY].speed > 0)
    end)

    it("leave the pool as they grow old, and the rest keep their order", function()
      scene.dt = 1 / 4
      local expected = {}
      for _, spark in ipairs(advance(200)) do expected[#expected + 1] = spark.life > 6 and spark.life - 6 or nil end
      vertices[#expected].life = -7
      local live = advance(0, 24)
      assert.is_true(#expected > 50 and #expected < 150)
      assert.equal(#expected, #live)
      for i, spark in ipairs(live) do expect.close(spark.life, expected[i], 1e-5) end
      assert.equal(-7, vertices[#live].life, "only live rows are copied")
      assert.same({ 0, 0 }, { #advance(0, 12), pool.caught })
      assert.equal(5, #advance(5))
    end)

    it("gather at the lure, follow it, and flee from it", function()
      local function mean_distance(live)
        local sum = 0
        for _, spark in ipairs(live) do sum = sum + distance(spark, scene.lure) end
        return sum / #live
      end
      scene.lure.strength = 2
      advance(200)
      expect.at_most(mean_distance(advance(0, 56)), 200)
      scene.lure.x = 1300
      expect.at_most(mean_distance(advance(0, 56)), 300)
      scene.lure.strength = -2
      assert.is_true(mean_distance(advance(0, 20)) > 400)
    end)

    it("are counted in the gate, and lost in the void", function()
      local live = advance(200)
      local function place(circle)
        circle.x, circle.y, circle.radius = live[1].x, live[1].y, 60
        local inside = 0
        for _, spark in ipairs(live) do inside = inside + (distance(spark, circle) < 60 and 1 or 0) end
        return inside
      end
      scene.dt = 0
      local caught = place(scene.gate)
      live = advance(0)
      assert.same({ 200 - caught, caught }, { #live, pool.caught })
      local lost = place(scene.void)
      assert.same({ 200 - caught - lost, caught }, { #advance(0), pool.caught })
    end)
  end)

  it("game scores a full gate, and stops scoring when time is up", function()
    local game = rules.new(pool)
    local gate = game.scene.gate
    local function play(frames)
      for _ = 1, frames do game:update(1, 640, 360, 1) end
    end
    play(2)
    local seconds, x = game.seconds, gate.x
    assert.equal(0, game.gates)
    gate.radius, game.quota = FAR, CAPACITY
    play(3)
    assert.same({ 1, 1 }, { game.gates, game.best })
    assert.is_true(game.seconds > seconds and gate.x ~= x and game:progress() < 1)

    game.seconds, game.quota, gate.radius = 0, 1, FAR
    play(3)
    assert.same({ 1, 0 }, { game.gates, gate.radius })
    game:restart()
    assert.same({ 0, 1, x }, { game.gates, game.best, gate.x })
  end)
end)
