-- The Lua in the README and docs/ runs and prints what it shows, and their links lead somewhere.
local shell = require "support.shell"

local checkout = shell.checkout()

local pages = { "README.md" }
for _, name in ipairs(shell.list("docs")) do
  if name:find("%.md$") then pages[#pages + 1] = "docs/" .. name end
end

--- A page's prose and its Lua. Each has blank lines in place of the rest, so that line numbers are the page's.
local function separate(text)
  local prose, code, language = {}, {}, nil
  for line in text:gmatch("([^\n]*)\n?") do
    local fence = line:match("^%s*```(%w*)")
    if fence then language = not language and fence or nil end
    prose[#prose + 1] = not fence and not language and line or ""
    code[#code + 1] = not fence and language == "lua" and line or ""
  end
  assert(not language, "a block is not closed")
  return table.concat(prose, "\n"), table.concat(code, "\n")
end

local PRELUDE = ("package.path = %q .. package.path\n"):format(checkout .. "/examples/?.lua;") .. [[
  function shows(expected, ...)
    local words = {}
    for i = 1, select("#", ...) do words[i] = tostring((select(i, ...))) end
    local printed = table.concat(words, " ")
    if printed:gsub("%s+", " ") ~= expected:gsub("%s+", " ") then error("this prints " .. printed, 2) end
  end]]

--- Runs a page's Lua in `folder`, where the tiny GPT-2 stands in the cache and a download has nowhere to go.
local function run_page(text, folder)
  local _, code = separate(text)
  shell.write(folder .. "/page.lua", (code:gsub("print%(([^\n]*)%) *%-%-> ([^\n]*)", function(values, shown)
    return ("shows(%q, %s)"):format(shown, values)
  end)))
  return shell.run(([[cd %s && mkdir -p models/openai-community && ln -s %s models/openai-community/gpt2 &&
    MOONFUSE_MODELS_DIR=models HF_ENDPOINT="file://$PWD/absent" MOONFUSE_DEVICE=cpu MOONFUSE_JIT=off %s]]):format(
    shell.quote(folder), shell.quote(checkout .. "/tests/fixtures/models/gpt2"),
    shell.moonfuse("-e", PRELUDE, "page.lua")))
end

--- The set of anchors that GitHub makes from a page's headings.
local function anchors_of(path)
  local anchors, repeats = {}, {}
  for heading in ("\n" .. separate(shell.read(path))):gmatch("\n#+ ([^\n]+)") do
    local anchor = heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")
    anchors[repeats[anchor] and anchor .. "-" .. repeats[anchor] or anchor] = true
    repeats[anchor] = (repeats[anchor] or 0) + 1
  end
  return anchors
end

local function broken_links(page)
  local prose = separate(shell.read(page)):gsub("`[^`]*`", "")
  local broken, anchors = {}, {}

  local function resolves(link)
    local name, anchor = link:match("^([^#]*)#?(.*)$")
    local path = name == "" and page or page:gsub("[^/]*$", "") .. name
    local file = io.open(path)
    if not file then return false end
    file:close()
    if anchor == "" then return true end
    anchors[path] = anchors[path] or anchors_of(path)
    return anchors[path][anchor]
  end

  for _, pattern in ipairs { "%]%(([^)]*)%)", 'src="([^"]*)"' } do
    for link in prose:gmatch(pattern) do
      if not link:find("^%a+:") and not resolves(link) then broken[#broken + 1] = link end
    end
  end
  return broken
end

describe("the manual", function()
  local folder

  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  for _, page in ipairs(pages) do
    -- help_spec runs the examples of the reference.
    if page ~= "docs/reference.md" and shell.read(page):find("```lua") then
      it("has Lua that runs in " .. page, function()
        local result = run_page(shell.read(page), folder)
        assert.same({ 0, "" }, { result.status, result.stderr })
      end)
    end

    it("has no broken link in " .. page, function() assert.same({}, broken_links(page)) end)
  end

  it("lists every page in the README", function()
    local readme = shell.read("README.md")
    for i = 2, #pages do assert(readme:find("](" .. pages[i] .. ")", 1, true), pages[i] .. " is not listed") end
  end)

  it("is checked for a wrong value, with the line of the page", function()
    local result = run_page("```lua\nlocal x = 1\n```\nProse.\n```lua\nprint(x) --> 1\nprint(x) --> 2\n```\n", folder)
    assert.equal(1, result.status)
    assert.matches("page.lua:7: this prints 1", result.stderr, 1, true)
  end)

  it("is checked for a missing file and a missing heading", function()
    shell.write(folder .. "/a.md", "# A host's `x`\n[1](#a-hosts-x) [2](a.md#b) [`3`](b.md) <img src=\"c.png\">\n")
    assert.same({ "a.md#b", "b.md", "c.png" }, broken_links(folder .. "/a.md"))
  end)
end)
