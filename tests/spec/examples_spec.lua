local expect = require "support.expect"
local mf = require "moonfuse"
local shell = require "support.shell"

local examples = shell.checkout() .. "/examples/"

describe("the example", function()
  local folder
  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function run(name, ...)
    return shell.run(("cd %s && %s"):format(shell.quote(folder), shell.moonfuse(examples .. name .. ".lua", ...)))
  end

  local function output(name, ...)
    local result = run(name, ...)
    assert.equal(0, result.status, result.stderr)
    assert.matches(" on " .. mf.device(), result.stdout, 1, true)
    return result.stdout
  end

  -- The numbers that stand for each N of `pattern`.
  local function numbers(text, pattern)
    local found = { text:match((pattern:gsub("N", "(-?%%d[%%d.e+-]*)"))) }
    assert(#found > 0, ("no '%s' in:\n%s"):format(pattern, text))
    for i, word in ipairs(found) do found[i] = tonumber(word) end
    return unpack(found)
  end

  local function refuses(name, problem, ...)
    local result = run(name, ...)
    assert.same({ 2, "" }, { result.status, result.stdout })
    assert.matches(problem .. ".*\nusage: " .. name, result.stderr)
    assert.same({}, shell.list(folder))
  end

  describe("gray_scott", function()
    it("grows a pattern from its drops, and stays bounded", function()
      local _, early_cover = numbers(output("gray_scott", 32, 1), "peaks at N and covers N")
      local text = output("gray_scott", 32, 600)
      local peak, cover = numbers(text, "peaks at N and covers N")
      assert.is_true(peak > 0.25 and peak < 0.5, text)
      assert.is_true(cover > 1.5 * early_cover and cover < 90, text)
      assert.is_true(numbers(text, "N steps/s") > 0)
    end)

    it("writes the same colour picture each time", function()
      output("gray_scott", 32, 20)
      output("gray_scott", 32, 20, "again.png")
      local picture = shell.read(folder .. "/gray_scott.png")
      assert.equal("\137PNG", picture:sub(1, 4))
      assert.equal("IHDR\0\0\0\32\0\0\0\32\8\2", picture:sub(13, 26))
      assert.is_true(picture == shell.read(folder .. "/again.png"))
    end)

    it("explains a bad argument", function()
      refuses("gray_scott", "SIZE must be a whole number", "big")
      refuses("gray_scott", "SIZE must be a whole number from 16", 3)
      refuses("gray_scott", "STEPS must be a whole number", 32, 1.5)
      refuses("gray_scott", "OUTPUT must end in .png", 32, 1, "out.gif")
      refuses("gray_scott", "too many", 32, 1, "out.png", 4)
    end)
  end)

  describe("mandelbrot", function()
    it("finds the set's area, and writes a colour picture", function()
      expect.close(numbers(output("mandelbrot", 96, 200), "area is about N"), 1.53, 0.02)
      assert.equal("IHDR\0\0\0\96\0\0\0\72\8\2", shell.read(folder .. "/mandelbrot.png"):sub(13, 26))
    end)

    it("explains a bad argument", function()
      refuses("mandelbrot", "WIDTH must be a whole number from 16", 3)
      refuses("mandelbrot", "OUTPUT must end in .png", 32, 1, "out.gif")
    end)
  end)

  describe("tiled_transpose", function()
    it("transposes a matrix of partial tiles, or says that it needs a GPU", function()
      local result = run("tiled_transpose", 33, 70)
      assert.equal(0, result.status, result.stderr)
      assert.matches(mf.device() == "cpu" and "needs a GPU" or "\n0 elements differ", result.stdout)
    end)

    it("explains a bad argument", function()
      refuses("tiled_transpose", "ROWS must be a whole number from 1", 0)
      refuses("tiled_transpose", "too many", 1, 1, 1)
    end)
  end)

  describe("navier_stokes", function()
    for _, size in ipairs{ 16, 15 } do
      it("reproduces the Taylor-Green vortex at size " .. size, function()
        local text = output("navier_stokes", size, 20)
        expect.close(numbers(text, "to t = N"), 0.2, 1e-9)
        expect.close(numbers(text, "amplitude N"), math.exp(-2 * 0.05 * 0.2), 1e-9)
        expect.at_most(numbers(text, "error in vorticity N"), 1e-9)
      end)
    end

    it("is stable at its default size, where viscosity limits the time step", function()
      local result = shell.run(shell.moonfuse("--device", "cpu", examples .. "navier_stokes.lua", 128, 40))
      expect.at_most(numbers(result.stdout, "error in vorticity N"), 1e-9)
    end)

    it("explains a bad argument", function()
      refuses("navier_stokes", "SIZE must be a whole number", -16)
      refuses("navier_stokes", "STEPS must be a whole number", 16, 0)
    end)
  end)

  describe("nbody", function()
    it("turns potential into kinetic energy, and keeps their sum", function()
      local text = output("nbody", 48, 100)
      local first_kinetic, kinetic = numbers(text, "kinetic energy N, then N")
      local first_potential, potential = numbers(text, "potential energy N, then N")
      assert.is_true(kinetic > 1.1 * first_kinetic, text)
      expect.close(kinetic + potential, first_kinetic + first_potential, 2e-5)
      expect.at_most(numbers(text, "drift N"), 1e-4)
    end)

    it("explains a bad argument", function()
      refuses("nbody", "BODIES must be a whole number from 2", 1)
      refuses("nbody", "too many", 8, 1, 1)
    end)
  end)
end)
