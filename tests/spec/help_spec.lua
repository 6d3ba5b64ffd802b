-- The help is complete and true, and the pages made from it are current.
local mf = require "moonfuse"
local shell = require "support.shell"

local checkout = shell.run("pwd").stdout:match("^(.*)\n")

local function sorted(set)
  local names = {}
  for name in pairs(set) do names[#names + 1] = name end
  table.sort(names)
  return names
end

--- One of each kind of object, under the name that the help gives it.
local function objects()
  return {
    buffer = mf.buffer(1),
    compiled = mf.compile(print),
    context = mf.context(),
    conv2d_plan = mf.plan.conv2d { input = { 1, 1, 1, 1 }, kernel = { 1, 1, 1, 1 } },
    event = mf.stream():record(),
    fft_plan = mf.plan.fft { shape = { 2 } },
    kernel = mf.kernel { name = "k", params = "float *x", body = "" },
    matmul_plan = mf.plan.matmul { m = 1, n = 1, k = 1 },
    optimizer = mf.optim.sgd { mf.ones(1) },
    readback = mf.ones(1):read_async(),
    stream = mf.stream(),
  }
end

local function public_names()
  local names = {}
  for name, value in pairs(mf) do
    if type(value) == "table" and name ~= "errors" then
      for inner in pairs(value) do names[("mf.%s.%s"):format(name, inner)] = true end
    else
      names["mf." .. name] = true
    end
  end
  for kind, object in pairs(objects()) do
    local metatable = debug.getmetatable(object)
    for method in pairs(metatable.methods or metatable.__index) do names[kind .. ":" .. method] = true end
  end
  return names
end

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
    local missing, stale = public_names(), {}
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
    assert.equal(tonumber(classes) + #not_of_a_class, #sorted(objects()))
  end)

  it("has examples that run, and give the values that they show", function()
    assert.equal(#sorted(public_names()) .. " examples\n", output(checkout .. "/tests/support/help_examples.lua"))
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
