-- Nothing that has been released can vanish or change unnoticed.
local shell = require "support.shell"
local surface = require "support.surface"

local function expect_none(facts, complaint) assert(#facts == 0, complaint .. "\n" .. table.concat(facts, "\n")) end

describe("the public surface", function()
  local lines

  setup(function() lines = surface.lines(os.getenv("MOONFUSE_COMMAND")) end)

  it("has all that was recorded", function()
    expect_none(surface.missing(surface.recorded(), lines), "this was released, and is gone or changed:")
  end)

  it("is all recorded", function()
    expect_none(surface.missing(lines, surface.recorded()), "run `scripts/run scripts/record-surface.lua` to add:")
  end)

  it("is recorded anew only if nothing is lost", function()
    local folder = shell.make_folder()
    finally(function() shell.remove_folder(folder) end)
    local record, text = folder .. "/" .. surface.PATH, shell.read(surface.PATH)
    local function run_there(line) return shell.run(("top=$PWD; cd %s && %s"):format(shell.quote(folder), line)) end
    local function record_from(before)
      shell.write(record, before)
      local result = run_there(shell.moonfuse("scripts/record-surface.lua"))
      return { result.status, result.stdout, shell.read(record) }
    end
    assert.equal(0, run_there([[mkdir tests && ln -s "$top"/tests/support "$top"/tests/fixtures tests &&
      ln -s "$top"/src "$top"/lua "$top"/julia "$top"/scripts .]]).status)
    assert.same({ 0, "new: lua mf.norm | p=\n", text }, record_from((text:gsub("(\nlua mf.norm |[^\n]*) p=", "%1"))))
    local larger = text:gsub("\nlua mf.sum |", "%0 where=")
    assert.same({ 1, "lost: lua mf.sum | where=\n", larger }, record_from(larger))
  end)
end)
