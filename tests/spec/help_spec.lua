-- The help is complete and true, and the pages made from it are current.
local public = require "support.public"
local shell = require "support.shell"

local checkout = shell.checkout()

local sorted = public.sorted_keys

describe("the help", function()
  local folder

  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function output(...)
    local result = shell.run(("cd %s && MOONFUSE_JIT=off %s"):format(shell.quote(folder), shell.moonfuse(...)))
    assert.same({ 0, "" }, { result.status, result.stderr })
    return result.stdout
  end

  it("has a description and an example for every public name, and for no other", function()
    local missing, stale = public.values(), {}
    for name in output("-e", [[
      for name, entry in pairs(require("moonfuse.help.manual").entries) do
        assert(entry.description[1] and entry.example[1], name)
        print(name)
      end]]):gmatch("[^\n]+") do
      stale[name], missing[name] = not missing[name] or nil, nil
    end
    assert.same({ missing = {}, stale = {} }, { missing = sorted(missing), stale = sorted(stale) })
  end)

  it("is compared with every class of object", function()
    local classes = shell.run("cat lua/moonfuse/*.lua | grep -c '= objects.class'").stdout
    local not_of_a_class = { "compiled", "context" }
    assert.equal(tonumber(classes) + #not_of_a_class, #sorted(public.objects))
  end)

  it("has examples that run, and give the values that they show", function()
    assert.equal(#sorted(public.values()) .. " examples\n", output(checkout .. "/tests/support/help_examples.lua"))
  end)

  it("is what docs/ holds", function()
    output(checkout .. "/scripts/make-docs.lua", ".")
    assert.same({ "errors.md", "reference.md" }, shell.list(folder))
    for _, page in ipairs(shell.list(folder)) do
      assert(shell.read(folder .. "/" .. page) == shell.read("docs/" .. page),
        ("docs/%s is stale: run `scripts/run scripts/make-docs.lua docs`"):format(page))
    end
  end)
end)

describe("the man page", function()
  local page = shell.read("docs/moonfuse.1")

  local function section(name) return page:match("\n%.SH " .. name .. "\n(.-)\n%.SH ") end

  --- Without roff's requests, spacing, capitals and full stops.
  local function bare(text) return (("\n" .. text):gsub("\n%.%u+", ""):gsub('[%s\\".]', ""):lower()) end

  it("has the synopsis and the options of --help", function()
    local synopsis, options = shell.run(shell.moonfuse("--help")).stdout:match("^usage: (.-)\n.-\n\n(.+)$")
    assert.equal(bare(synopsis), bare(section "SYNOPSIS"))
    assert.equal(bare(options), bare(section "OPTIONS"))
  end)

  it("has each of our variables that the code reads, and no other", function()
    local function variables(text)
      local found = {}
      for name in text:gmatch("MOONFUSE_[%u_]+") do found[name] = true end
      return sorted(found)
    end
    local read = shell.run([[grep -rhoE --include=*.c --include=*.lua '"MOONFUSE_[A-Z_]+"' src lua]]).stdout
    assert.same(variables(read), variables(section "ENVIRONMENT"))
  end)
end)
