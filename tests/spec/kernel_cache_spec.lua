-- The disk cache, as a series of processes sees it.
local shell = require "support.shell"

local SCRIPT = "print(table.concat((mf.tensor{ 1, 2, 3, 4, 5 } * 3 - 1):totable(), ' '), mf.stats().compiles)"

describe("the kernel cache", function()
  local folder
  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function command()
    return ("MOONFUSE_JIT=wait MOONFUSE_CACHE_DIR=%s %s"):format(shell.quote(folder), shell.moonfuse("-e", SCRIPT))
  end

  local function compiles()
    local result = shell.run(command())
    assert.equal(0, result.status, result.stderr)
    local answer, count = result.stdout:match("^(.*)\t(%d+)\n$")
    assert.equal("2 5 8 11 14", answer)
    return tonumber(count)
  end

  it("spares a second process from compiling", function()
    assert.is_true(compiles() > 0)
    assert.equal(0, compiles())
  end)

  local damages = {
    emptied = function() return "" end,
    truncated = function(bytes) return bytes:sub(1, #bytes / 2) end,
    ["changed in one bit"] = function(bytes)
      local middle = math.floor(#bytes / 2)
      return bytes:sub(1, middle - 1) .. string.char(bit.bxor(bytes:byte(middle), 1)) .. bytes:sub(middle + 1)
    end,
  }
  for name, damage in pairs(damages) do
    it("rebuilds an entry that was " .. name, function()
      local cold = compiles()
      for path in shell.run("find " .. shell.quote(folder) .. " -type f -size +0").stdout:gmatch("[^\n]+") do
        shell.write(path, damage(shell.read(path)))
      end
      assert.equal(cold, compiles())
      assert.equal(0, compiles())
    end)
  end

  it("keeps to its limit, which the environment or mf.config sets", function()
    local function configured(code)
      return shell.run(("MOONFUSE_CACHE_LIMIT=1 MOONFUSE_JIT=wait MOONFUSE_CACHE_DIR=%s %s"):format(shell.quote(folder),
        shell.moonfuse("-e", code, "-e", SCRIPT))).stdout
    end
    assert.equal("1\n2 5 8 11 14\t1\n", configured "print(mf.config().cache_limit)")
    assert.same({}, shell.list(folder))
    shell.write(("%s/%s.mfkernel"):format(folder, ("0"):rep(32)), ("x"):rep(2 ^ 22))
    assert.equal("2 5 8 11 14\t1\n", configured "mf.config { cache_limit = 2 ^ 22 }")
    assert.same({ 1, 0 }, { #shell.list(folder), compiles() })
  end)

  it("refuses a limit that is no number of bytes", function()
    assert.matches("MOONFUSE_CACHE_LIMIT must be", shell.run("MOONFUSE_CACHE_LIMIT=1G " .. command()).stderr)
    assert.matches("cache_limit must be", shell.run(shell.moonfuse("-e", "mf.config { cache_limit = -1 }")).stderr)
  end)

  it("is filled by several processes at once", function()
    local result = shell.run(("%s & "):format(command()):rep(3) .. "wait")
    assert.same({ 3, "" }, { select(2, result.stdout:gsub("2 5 8 11 14", "")), result.stderr })
    assert.equal(0, compiles())
  end)
end)
