-- What any release has saved, every later one opens.
local expect = require "support.expect"
local files = require "support.files"
local mf = require "moonfuse"
local shell = require "support.shell"
local stored = require "support.stored"

local versions = shell.list(stored.FOLDER)

describe("the stored files", function()
  it("include those of the first release and of this one", function()
    local listed = " " .. table.concat(versions, " ") .. " "
    for _, version in ipairs { "0.1.0", mf.version } do
      assert(listed:find(" " .. version .. " ", 1, true), version .. " has none; see tests/support/stored.lua")
    end
  end)
end)

for _, version in ipairs(versions) do
  local function load(name, options) return mf.load(("%s/%s/%s"):format(stored.FOLDER, version, name), options) end

  describe("what version " .. version .. " saved", function()
    for name, left_out in pairs(stored.WITHOUT) do
      it("has every dtype in " .. name, function()
        local tensors = load(name)
        for dtype in pairs(files.samples) do
          if dtype ~= left_out then files.expect_sample(tensors[dtype], dtype) end
        end
      end)
    end

    it("has its array, tables and picture", function()
      expect.equal(load "counting.npy", files.counting)
      expect.equal(load "picture.png", stored.PICTURE)
      for _, name in ipairs { "table.csv", "table.tsv" } do
        expect.equal({ load(name) }, { stored.TABLE, stored.COLUMNS }, name)
      end
    end)

    for _, extension in ipairs { "safetensors", "npz" } do
      it("resumes training and the random stream from a checkpoint in ." .. extension, function()
        local checkpoint = load("checkpoint." .. extension, { nested = true })
        local params, want = checkpoint.params, load("next_step.safetensors", { nested = true })
        local optimizers = stored.optimizers(params)
        optimizers.adam:load_state(checkpoint.adam)
        optimizers.sgd:load_state(checkpoint.sgd)
        mf.random.set_state(checkpoint.random)
        local drawn = stored.train(params, optimizers)
        expect.equal(checkpoint.epoch, 3)
        expect.close({ params.layers[1].w, params.scale }, { want.params.layers[1].w, want.params.scale }, 1e-6)
        expect.equal({ drawn.integers, drawn.uniform }, { want.drawn.integers, want.drawn.uniform })
        expect.close(drawn.normal, want.drawn.normal, 1e-6)
      end)
    end
  end)
end
