local mf = require "moonfuse"
local shell = require "support.shell"
local simulator = require "support.simulator"

local example = shell.checkout() .. "/examples/train_classifier.lua"

describe("the example train_classifier", function()
  local folder
  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function run(...)
    return shell.run(("cd %s && %s"):format(shell.quote(folder), shell.moonfuse(example, ...)))
  end

  local function output(...)
    local result = run(...)
    assert.equal(0, result.status, result.stderr)
    assert.matches(" on " .. mf.device(), result.stdout, 1, true)
    return result.stdout
  end

  -- A whole run would take the simulator many minutes.
  if not simulator.is_present() then
    it("reaches 95% on held-out pictures", function()
      local text = output()
      assert.is_true(tonumber(text:match("accuracy ([%d.]+)%%")) > 95, text)
    end)
  end

  it("resumes from a checkpoint onto the same bits", function()
    local PICTURES = 20
    output(3, "whole.safetensors", PICTURES)
    output(1, "parts.safetensors", PICTURES)
    local whole = shell.read(folder .. "/whole.safetensors")
    assert.is_false(whole == shell.read(folder .. "/parts.safetensors"))
    assert.matches("resumed after step 1\n2 steps", output(3, "parts.safetensors", PICTURES))
    assert.is_true(whole == shell.read(folder .. "/parts.safetensors"))
  end)

  it("explains a bad argument", function()
    local mistakes = { STEPS = { 0 }, CHECKPOINT = { 1, "a.npy" }, PICTURES = { 1, "a.safetensors", 7 } }
    for problem, arguments in pairs(mistakes) do
      local result = run(unpack(arguments))
      assert.same({ 2, "" }, { result.status, result.stdout })
      assert.matches(problem .. " must.*\nusage: train_classifier", result.stderr)
    end
  end)
end)
