-- The kit, packed, moved, and run on the CPU with nothing of the checkout's or the system's Lua in reach.
local shell = require "support.shell"

describe("the GPU kit", function()
  local folder, packing
  lazy_setup(function()
    folder = shell.make_folder()
    local packed = shell.quote(folder .. "/packed")
    -- As a copy might deliver it: under another name, with no links and nothing executable.
    packing = shell.run(("scripts/gpu-kit %s && cd %s && mv packed 'the kit' && %s"):format(
      packed, shell.quote(folder), "find . -type l -delete && find . -type f -exec chmod 644 {} +"))
  end)
  lazy_teardown(function() shell.remove_folder(folder) end)

  local function with_kit(name, test)
    it(name, function()
      if packing.stderr:find("no CUDA back end", 1, true) then return pending("needs the CUDA toolkit's headers") end
      assert.equal(0, packing.status, packing.stderr)
      test()
    end)
  end

  local function run(arguments)
    local result = shell.run(('cd %s && env -i PATH="$PATH" MOONFUSE_CACHE_DIR="$MOONFUSE_CACHE_DIR" %s %s'):format(
      shell.quote(folder), "LUA_PATH=/none LUA_CPATH=/none MOONFUSE_PYTHON=none OUT=out bash 'the kit/run'", arguments))
    return result.status, shell.read(folder .. "/out/gpu-report.txt")
  end

  with_kit("runs a spec, and reports it with the commit", function()
    local status, report = run("--device cpu --stages tests printing")
    assert.equal(0, status, report)
    assert.matches("\ntests +ok +%d+  [1-9]%d* passed, 0 failed", report)
    assert.matches("says nothing about a GPU", report, 1, true)
    assert.matches("commit  " .. shell.read(folder .. "/the kit/COMMIT"), report, 1, true)
  end)

  with_kit("fails on a device that is missing, and names it", function()
    local status, report = run("--device cuda:99")
    assert.equal(1, status, report)
    assert.matches("MISSING +card .*DEVICE_UNAVAILABLE", report)
    assert.matches("\nbench +skipped", report)
  end)

  it("does not replace a folder that is not a kit", function()
    shell.write(folder .. "/notes", "mine")
    assert.matches("is not a kit", shell.run("scripts/gpu-kit " .. shell.quote(folder)).stderr, 1, true)
    assert.equal("mine", shell.read(folder .. "/notes"))
  end)
end)
