local child = require "support.child"
local expect = require "support.expect"
local ffi = require "ffi"
local files = require "support.files"
local mf = require "moonfuse"
local shell = require "support.shell"

local NAN = 0 / 0

describe(".csv", function()
  local scratch = files.scratch(".csv", before_each, after_each)

  local function loads(contents, values, names, options)
    local x, found = scratch.load(contents, options)
    expect.identical(x, values, ("%q"):format(contents))
    assert.same(names or nil, found, contents)
    return x
  end

  local function refuses(contents, line, reason, options)
    local err = expect.error("FORMAT_ERROR", { op = "load", path = scratch.path, line = line }, function()
      scratch.load(contents, options)
    end)
    assert.matches(reason, err.fields.reason, 1, true)
  end

  local function saved(x, options)
    mf.save(scratch.path, x, options)
    return shell.read(scratch.path)
  end

  it("reads a table the same way, however it was saved", function()
    local clean = "t,v\n1,2.5\n3,-1200.25\n"
    for _, contents in ipairs {
      clean, clean:sub(1, -2), "\239\187\191" .. clean, clean .. "\26", (clean:gsub("\n", "\r\n")),
      (clean:gsub("\n", "\r")), (clean:gsub("\n", "\r\r\n")), (clean:gsub(",", "\t")), (clean:gsub(",", "|")),
      (clean:gsub(",", " ,\t")), (clean:gsub("[^,\n]+", '"%0"')), (clean:gsub("\n", ",,\n")),
      (clean:gsub("[^\n]+", ",%0")), (clean:gsub("\n", "\n \n,\n")), (clean:gsub(",", ";")),
      "\255\254" .. clean:gsub(".", "%0\0"), "\254\255" .. clean:gsub(".", "\0%0"),
      "t;v\n1;2,5\n3;-1200,25\n", "t;v\n1;2,5\n3;-1.200,25\n", "sep=;\nt;v\n1;2,5\n3;\u{2212}1\u{a0}200,25\n",
      't,v\n1,"2,5"\n3,"-1200,25"\n', 't,v\n+1.,.25E1\n003,"-1,200.25"\n', "Results\n" .. clean,
      "Results,\n,\n" .. clean, "Sales, north; by day, 2024\n\n" .. clean, '"Big" results\nof today\n' .. clean,
      "# made by hand\n#\n" .. clean, "# " .. clean,
    } do
      assert.equal("f64", loads(contents, { { 1, 2.5 }, { 3, -1200.25 } }, { "t", "v" }):dtype())
    end
  end)

  it("reads tables with no header, no rows, one column or missing values", function()
    loads("1,2\n3,4\n", { { 1, 2 }, { 3, 4 } })
    loads("A title\n1.5,2\n3,4\n", { { 1.5, 2 }, { 3, 4 } })
    loads("1,,NaN\n,-INF,\n", { { 1, NAN, NAN }, { NAN, -math.huge, NAN } })
    loads('Title\n\nx\n1\n""\n2\n', { { 1 }, { NAN }, { 2 } }, { "x" })
    loads(",a\n0,5\n", { { 0, 5 } }, { "", "a" })
    loads("run,a,b\n1,2,3\n", { { 1, 2, 3 } }, { "run", "a", "b" })
    loads("Serial,17\nrun,a,b\n1,2,3\n", { { 1, 2, 3 } }, { "run", "a", "b" })
    assert.same({ 0, 2 }, loads("a,b\n", {}, { "a", "b" }):shape())
    assert.same({ 0, 0 }, loads("", {}):shape())
  end)

  it("chooses columns by name or position, and leaves text in the others alone", function()
    local people = 'name,age,"say ""m"""\n"Doe,\nJ",30,1.5\n#2,40,2\n'
    loads(people, { { 1.5, 30 }, { 2, 40 } }, { 'say "m"', "age" }, { columns = { -1, "age" } })
    loads("5.1,setosa\n4.9,setosa\n", { { 5.1 }, { 4.9 } }, false, { columns = { 1 } })
    refuses(people, 2, '"Doe, J" in column 1 (name) is not a number')
    refuses(people .. "x,y,z\n", 5, '"y" in column 2 (age)', { columns = { 2 } })
    refuses(people, 1, 'no column has the name "Age"', { columns = { "Age" } })
    refuses("a,a\n1,2\n", 1, "more than one", { columns = { "a" } })
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "load", index = 4, size = 3 }, function()
      scratch.load(people, { columns = { 4 } })
    end)
  end)

  it("refuses what has two readings, and takes the option that settles it", function()
    for _, case in ipairs {
      { "a;b\n1;1.234\n", 2, "decimal", { decimal = "," }, { { 1, 1234 } }, { "a", "b" } },
      { 'a,b\n1,"1,234"\n', 2, "decimal", { decimal = "." }, { { 1, 1234 } }, { "a", "b" } },
      { "x\n1,5\n2,5\n", 2, "delimiter", { delimiter = ";" }, { { 1.5 }, { 2.5 } }, { "x" } },
      { "x,1,2\n0,5,6\n", 1, "header", { header = true }, { { 0, 5, 6 } }, { "x", "1", "2" } },
      { ",0,1\n0,5,6\n", 1, "header", { header = false }, { { NAN, 0, 1 }, { 0, 5, 6 } } },
      { "land,2020,2021\nfr,5,6\n", 1, "header", { columns = { "2021" } }, { { 6 } }, { "2021" } },
      { "Title,\n1,2\n", 1, "skip", { skip = 1 }, { { 1, 2 } } },
      { "Results, run 3\nx,y\n1,2\n", 2, "skip", { skip = 1 }, { { 1, 2 } }, { "x", "y" } },
      { "Title\nx\n1\n", 2, "skip", { skip = 1 }, { { 1 } }, { "x" } },
      { " 1  2\n3  4 \n", 2, "delimiter", { delimiter = " " }, { { 1, 2 }, { 3, 4 } } },
    } do
      refuses(case[1], case[2], case[3])
      loads(case[1], case[5], case[6], case[4])
    end
  end)

  it("gives the line and the cause of a flaw", function()
    refuses("a,b\n1,2\n\n3\n", 4, "it has 1 cell, and line 1 has 2")
    refuses("a,b\r1,2\r3,4,5\r", 3, "it has 3 cells, and line 1 has 2")
    refuses("a,b\n1,5,2,5\n", 2, "it has 4 cells")
    refuses("a,b\nx,y\n1,2\n", 2, '"x"')
    refuses("a,b\n1,2\nc,d,e\n3,4,5\n", 3, "it has 3 cells")
    refuses('a,b\n1,"x\n2,"y"\n', 2, "quote", { columns = { 1 } })
    refuses("a;b\n1,5;2\n1.5;2\n", 3, "decimal comma")
    refuses("1,2\n3,\0004\n", 2, "not text")
    refuses("\255\2541\0\n\0\0\216", 2, "not text")
    for _, text in ipairs { "12%", "$5", "0x10", "1e", "1.2.3", "--1", "-", ".", "1 2", "NA", "####", "2024-01-02" } do
      refuses("a,b\n1,2\n" .. text .. ",4\n", 3, ('"%s" in column 1 (a) is not a number'):format(text))
    end
  end)

  it("reads other dtypes exactly, or not at all", function()
    loads("9007199254740993,-1.0,1e3\n", { { 9007199254740993LL, -1, 1000 } }, false, { dtype = "i64" })
    loads("1,0\n", { { true, false } }, false, { dtype = "bool" })
    for text, dtype in pairs {
      ["1e999"] = "f64", ["1e39"] = "f32", ["70000"] = "f16", ["256"] = "u8", ["-1"] = "u64", ["0.5"] = "i32",
      ["9223372036854775808"] = "i64", ["18446744073709551616"] = "u64", [""] = "i8", ["2"] = "bool",
    } do
      refuses("1,0\n" .. text .. ",1\n", 2, "does not fit " .. dtype, { dtype = dtype })
    end
  end)

  it("saves the fewest digits that give each number back", function()
    assert.equal("0.1,1e+20\n-0,nan\n", saved(mf.tensor { { 0.1, 1e20 }, { -1 / math.huge, NAN } }))
    assert.equal("1\n0\n", saved { true, false })
    for dtype, sample in pairs(files.samples) do
      if dtype:sub(1, 1) ~= "c" then
        saved(mf.tensor({ sample }, { dtype = dtype }))
        files.expect_sample(mf.load(scratch.path, { dtype = dtype }):flatten(), dtype)
      end
    end

    local bits, rows = ffi.new("union { uint64_t word; double value; }", { 1 }), { { 1.234, NAN }, { NAN, NAN } }
    for i = 3, 2000 do
      rows[i] = { bits.value == bits.value and bits.value or 0, i / 1000 }
      bits.word = bits.word * 6364136223846793005ULL + 1442695040888963407ULL
    end
    for _, delimiter in ipairs { ",", ";", "\t" } do
      for _, data in ipairs { rows, { { 1.234, 5 } } } do
        saved(mf.tensor(data, { dtype = "f64" }), { delimiter = delimiter })
        expect.identical((mf.load(scratch.path)), data)
      end
    end
  end)

  it("saves names that cannot be formulas, and loads them back", function()
    local x = mf.tensor { { 1, 2, 3 } }
    assert.equal([["'=A1",'@x,"a;'+1"]] .. "\n1,2,3\n", saved(x, { columns = { "=A1", "@x", "a;+1" } }))
    for _, name in ipairs {
      "=1+1", "-x", " +x", "\t=x", "\rx", "'=x", "'tis", "'", "", " ", "2020", "nan", "1,5", 'a"b', "a\nb,-c", "# x",
      "sep=", "\u{feff}x", "größe", "a|b", "'5",
    } do
      for _, names in ipairs { { name }, { name, name } } do
        local ones = mf.ones(1, #names)
        assert.not_matches("^[\"%s]*[=+@-]", saved(ones, { header = names }))
        loads(shell.read(scratch.path), ones, names)
      end
    end
  end)

  it("uses tabs in a .tsv file, where a comma is a decimal mark", function()
    local path = scratch.folder .. "/x.TSV"
    mf.save(path, { { 1, 2 } }, { columns = { "a", "b" } })
    assert.equal("a\tb\n1\t2\n", shell.read(path))
    shell.write(path, "1,5\n")
    expect.equal((mf.load(path)), { { 1.5 } })
  end)

  it("checks its arguments, and keeps the old file", function()
    local x = mf.ones(1, 2)
    local before = saved(x)
    expect.error("RANK_MISMATCH", { op = "save", actual = 3 }, function() saved(mf.ones(1, 1, 1)) end)
    expect.error("TYPE_MISMATCH", { actual = "c64" }, function() saved { 1i } end)
    expect.error("LENGTH_MISMATCH", { expected = 2, actual = 1 }, function() saved(x, { columns = { "a" } }) end)
    expect.error("CONFLICTING_OPTIONS", {}, function() saved(x, { columns = {}, header = false }) end)
    for key, value in pairs { delimiter = "1", columns = { 1, 2 }, header = true, decimal = "," } do
      expect.error("INVALID_ARGUMENT", { op = "save", param = key }, function() saved(x, { [key] = value }) end)
    end
    for key, value in pairs { delimiter = ";;", decimal = ";", skip = -1, header = 1, columns = { {} } } do
      expect.error("INVALID_ARGUMENT", { op = "load", param = key }, function()
        mf.load(scratch.path, { [key] = value })
      end)
    end
    assert.same({ before, { "x.csv" } }, { shell.read(scratch.path), shell.list(scratch.folder) })
  end)

  it("survives any text", function()
    local pieces = { '"', ",", ";", "\n", "\r", " ", "1", ".", "a", "#", "'", "\194", "\t", "e" }
    math.randomseed(1)
    for _ = 1, 600 do
      local text = ("x"):rep(math.random(14)):gsub(".", function() return pieces[math.random(#pieces)] end)
      local ok, err = pcall(scratch.load, text)
      assert(ok or err.code == "FORMAT_ERROR" and err.fields.line >= 1, ("%q"):format(text))
    end
  end)

  it("ignores the host's locale", function()
    local made = shell.run(("localedef -i de_DE -f ISO-8859-1 %s/xx_XX"):format(shell.quote(scratch.folder)))
    if made.status ~= 0 then return pending("localedef cannot make a German locale") end
    local output = child.output(([[
      assert(os.setlocale("xx_XX"))
      mf.save(%q, mf.tensor { { 1.5, 2 } })
      print(mf.load(%q)[{ 1, 1 }] == 1.5, os.setlocale())]]):format(scratch.path, scratch.path),
      "LOCPATH=" .. shell.quote(scratch.folder))
    assert.same({ "true\txx_XX", "1.5,2\n" }, { output, shell.read(scratch.path) })
  end)
end)
