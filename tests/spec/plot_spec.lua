local child = require "support.child"
local expect = require "support.expect"
local files = require "support.files"
local mf = require "moonfuse"
local shell = require "support.shell"

local NAN, INF = 0 / 0, math.huge

--- What the code shows in a pseudo-terminal.
local function in_terminal(code, environment)
  local line = ("env -u NO_COLOR -u COLORTERM TERM=xterm LC_ALL=C.UTF-8 %s %s"):format(environment or "",
    shell.moonfuse("-e", code))
  local result = shell.run(("script -qec %s /dev/null"):format(shell.quote(line)))
  assert.equal(0, result.status, result.stdout .. result.stderr)
  return (result.stdout:gsub("\r\n", "\n"))
end

describe("a plot", function()
  local scratch = files.scratch(".svg", before_each, after_each)

  local function svg(kind, data, options)
    options = options or {}
    options.path = scratch.path
    mf.plot[kind](data, options)
    return shell.read(scratch.path)
  end

  --- The points of the first series, as {command, x, y} in pixels.
  local function points(text)
    local found = {}
    for command, x, y in text:match('class="series".- d="(.-)"'):gmatch("([ML])([%d.]+) ([%d.]+)") do
      found[#found + 1] = { command, tonumber(x), tonumber(y) }
    end
    return found
  end

  it("is plain text in a pipe", function()
    assert.matches("^ +T\ny\n4 %+ +%*+\n.*\n2 %+ +%*+\n.*\n0 %+%*+\n +%+%+%-.*\n +1%.0 .* 2%.0$",
      child.output [[mf.plot.line({ 0, 4 }, { title = "T", ylabel = "y", width = 30, height = 5 })]])
    local text = child.output [[mf.plot.hist({ 1, 1, 1, 3 }, { width = 21, height = 3 })]]
    assert.matches("^3 %+######\n[^\n]*[+|]######\n[^\n]*%+######      ######\n", text)
  end)

  it("uses dots and colour only where they can be shown", function()
    local code = [[mf.plot.line({ 1, 3, 2 }, { title = "é\27]0;x\7\255\u{9b}" }) mf.plot.image { { 1, 2 } }]]
    local rich = in_terminal(code)
    assert.matches("é�]0;x���\n", rich, 1, true)
    assert.matches("\27%[34m\226[\160-\163]", rich)
    assert.matches("\27[38;5;", rich, 1, true)
    assert.matches("^[^\27]*\226[\160-\163][^\27]*$", in_terminal(code, "NO_COLOR=1"))
    assert.matches("^[\n -~]+$", in_terminal(code, "NO_COLOR=1 LC_ALL=C"))
  end)

  it("keeps labels as text in SVG", function()
    local label = '</text><a x="&">\0\255\u{ffff}'
    local text = svg("line", { y = { 1, 2 }, label = label }, { title = label, xlabel = label, ylabel = label })
    assert.equal(4, select(2, text:gsub("&lt;/text&gt;&lt;a x=&quot;&amp;&quot;&gt;���<", "")))
  end)

  it("draws each column or list entry as a series, with a legend", function()
    local columns = mf.tensor { { 1, 5 }, { 2, 5 }, { 3, 5 } }
    local text = svg("line", { x = { 1, 2, 4 }, y = columns }, { labels = { "p", "q" } })
    assert.matches('class="series".*>p<.*class="series".*>q<', text)
    local a, b, c = unpack(points(text))
    expect.close({ (c[2] - a[2]) / (b[2] - a[2]), (a[3] - c[3]) / (a[3] - b[3]) }, { 3, 2 }, 0.01)
    assert.equal(2, select(2, svg("hist", { mf.ones(2), mf.ones(2) }):gsub('class="series"', "")))
  end)

  it("breaks a line where a value is not finite, or has no logarithm", function()
    local function commands(text)
      return (text:match('class="series".- d="(.-)"'):gsub("[^ML]", ""))
    end
    assert.equal("MLMML", commands(svg("line", { 1, 2, NAN, 3, INF, 4, 5 })))
    assert.equal("MLM", commands(svg("line", { 1e-6, 1, 0, 100 }, { logy = true })))
    assert.matches(">1e-4<", shell.read(scratch.path), 1, true)
  end)

  it("marks the whole of a logarithmic axis that spans under two powers of ten", function()
    local marks = {}
    for mark in svg("line", { 0.009, 0.6 }, { logy = true }):gmatch('"end">(.-)<') do marks[#marks + 1] = mark end
    assert.same({ "0.01", "0.02", "0.05", "0.1", "0.2", "0.5" }, marks)
  end)

  it("has finite coordinates and ticks for any data", function()
    for _, data in ipairs {
      {}, { NAN, INF }, { 5, 5 }, { 0, 0 }, { -1.7e308, 1.7e308 }, { 1.79e308, 1.79e308 }, { 0, 5e-324 },
      { 1, 1 + 2 ^ -52 }, { 1e15, 1e15 + 64 },
    } do
      for _, kind in ipairs { "line", "scatter", "hist" } do
        local text = svg(kind, data)
        assert.not_matches("[^a-z]nan", text)
        assert.not_matches("inf", text)
        assert.matches('"end">[-%d].*"end">[-%d]', text)
      end
    end
  end)

  it("reduces many points, and keeps the one that stands out", function()
    local y = mf.zeros(20001)
    y[15001] = 1
    y:eval()
    local before = mf.stats().bytes_in_use
    for kind, most in pairs { line = 2048, scatter = 242 } do
      local found, peaks = points(svg(kind, y)), {}
      expect.at_most(#found, most)
      for _, point in ipairs(found) do peaks[#peaks + 1] = point[3] < 100 and point[2] or nil end
      assert.equal(1, #peaks)
      local left, right = found[1][2], found[kind == "line" and #found or #found - 1][2]
      expect.close((peaks[1] - left) / (right - left), 0.75, 0.01)
    end
    expect.at_most(mf.stats().bytes_in_use, before)
  end)

  it("saves a matrix through the colour scale, and a picture as it is, without axes", function()
    local path = scratch.folder .. "/x.png"
    mf.plot.image({ { 10, 20 }, { NAN, INF } }, { path = path, axes = false })
    local top = { 255, 235, 51 }
    expect.equal(mf.load(path), { { { 51, 5, 84 }, top }, { { 128, 128, 128 }, top } })
    local picture = mf.tensor({ { { 1, 2, 254 } } }, { dtype = "u8" })
    mf.plot.image(picture, { path = path, axes = false })
    expect.equal(mf.load(path), picture)
    assert.matches("^ +@+\n +@+\n", child.output "mf.plot.image({ { 0, 1 } }, { axes = false })")
  end)

  describe("as a PNG figure", function()
    --- Its size, and for each colour its count and first place. All greys but white are "ink".
    local function figure(x, options)
      options.path = scratch.folder .. "/figure.png"
      mf.plot.image(x, options)
      local picture, colours = mf.load(options.path), {}
      for y, row in ipairs(picture:totable()) do
        for column, pixel in ipairs(row) do
          local name = pixel[1] == pixel[2] and pixel[2] == pixel[3] and (pixel[1] == 255 and "white" or "ink")
            or table.concat(pixel, " ")
          local found = colours[name] or { count = 0, top = y, left = column }
          colours[name], found.count = found, found.count + 1
        end
      end
      return colours, picture:size(2), picture:size(1)
    end

    it("has the image in square cells, and a colour bar to its right", function()
      local colours = figure({ { 0, 1, 2, 2 }, { 4, 4, 4, 3 } }, { width = 320, height = 150 })
      local low, middle, high = colours["51 5 84"], colours["34 146 140"], colours["255 235 51"]
      assert.same({ 50 * 2, 50 }, { middle.left - low.left, high.top - low.top })
      expect.close(middle.count, 2 * 50 * 50, 0.01)
      local in_bar = 0
      for _, found in pairs(colours) do in_bar = in_bar + (found.left > middle.left + 100 and 1 or 0) end
      assert.is_true(in_bar > 90, in_bar)
    end)

    it("has each label, whatever it contains", function()
      local picture = mf.tensor({ { { 200, 0, 0, 255 }, { 0, 0, 0, 0 } } }, { dtype = "u8" })
      local function ink(options)
        options.width, options.height = 200, 200
        local colours, width, height = figure(picture, options)
        assert.same({ 200, 200 }, { width, height })
        assert.is_true(colours["200 0 0"].count > 1000)
        return colours.ink.count
      end
      for _, key in ipairs { "title", "xlabel", "ylabel" } do
        local blank = ink { [key] = "" }
        for _, label in ipairs { "µé(%", "\0\255漢", ("long "):rep(1e5) } do
          assert.is_true(ink { [key] = label } > blank + 50, key)
        end
      end
    end)

    it("averages a long strip, and keeps it thick enough to see", function()
      local colours, width = figure((mf.range(1, 4096) % 2):reshape(1, -1), {})
      expect.at_most(width, 2048 + 150)
      expect.close(colours["34 146 140"].count, 2048 * 64, 0.01)
      expect.at_most(select(2, figure((mf.range(1, 4096) % 2):reshape(1, -1), { height = 150 })), 2048 + 150)
    end)
  end)

  it("averages an image that is too large for the terminal", function()
    local text = child.output [[mf.plot.image(mf.range(1, 97):gt(48):expand(30, 97), { width = 20 })]]
    assert.matches("[+|]       +.@@@@@@@+\n", text)
    assert.matches("0 [ .:-=+*#%@] 1", text, 1, true)
  end)

  it("raises errors under its own name, and leaves no file", function()
    local function refuses(code, fields, kind, data, options)
      fields.op = "plot." .. kind
      expect.error(code, fields, function() mf.plot[kind](data, options) end)
    end
    refuses("SHAPE_MISMATCH", { operand = "x" }, "line", { x = { 1 }, y = { 1, 2 } })
    refuses("TYPE_MISMATCH", { actual = "c64" }, "scatter", mf.tensor { 1i })
    refuses("RANK_MISMATCH", { actual = 1 }, "image", { 1, 2 })
    refuses("INVALID_DIMENSION", {}, "image", mf.zeros(0, 2))
    refuses("LIMIT_EXCEEDED", { what = "series" }, "line", mf.zeros(1, 65))
    refuses("LENGTH_MISMATCH", { operand = "labels" }, "line", { 1 }, { labels = { "a", "b" } })
    refuses("INVALID_ARGUMENT", { param = "bins" }, "hist", { 1 }, { bins = 0 })
    refuses("INVALID_ARGUMENT", { param = "path" }, "line", { 1 }, { path = scratch.folder .. "/x.png" })
    refuses("IO_ERROR", {}, "line", { 1 }, { path = scratch.folder .. "/no/x.svg" })
    assert.same({}, shell.list(scratch.folder))
  end)
end)

describe("mf.progress", function()
  local SLOW_LOOP = [[
    for i in mf.progress(2, { label = "w\27" }) do
      local start = mf.clock()
      while i == 1 and mf.clock() - start < 0.15 do end
    end]]

  it("counts from 1 to n, and loads nothing that draws charts", function()
    assert.equal("1 2 3 nil", child.output [[
      for i in mf.progress(3) do io.write(i, " ") end
      for i in mf.progress(0) do io.write(i, " ") end
      print(package.loaded["moonfuse.plot_chart"])]])
    expect.error("INVALID_ARGUMENT", { op = "progress", param = "n" }, function() mf.progress(-1) end)
  end)

  it("shows a bar only on a terminal, and erases it", function()
    assert.equal("", child.output(SLOW_LOOP))
    assert.matches("^\rw� █.*░  50%% 1/2, [%d:]+ left \27%[K\r\27%[K$", in_terminal(SLOW_LOOP))
  end)
end)
