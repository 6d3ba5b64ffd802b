-- Portable custom kernels: what a body can do, and how launches keep tensors values.
local expect = require "support.expect"
local mf = require "moonfuse"
local shell = require "support.shell"
local values = require "support.values"

local SAXPY = { name = "saxpy", params = "float a, const float *x, float *y", body = "y[i] = a * x[i] + y[i];" }
local saxpy = mf.kernel(SAXPY)

local function filled(list)
  local buffer = mf.buffer(#list, "f32")
  buffer:write(list)
  return buffer
end

describe("the body of a kernel", function()
  it("runs once for each i, and no further, at any n and thread count", function()
    for _, threads in ipairs{ 1, 3 } do
      local context = mf.context{ device = mf.device(), threads = threads }
      for _, n in ipairs{ 1, 2, 8, 9, 255, 257, 4097, 200003 } do
        local x = mf.range(1, n + 1, 1, { device = context })
        local y = mf.ones({ n + 1 }, { device = context })
        saxpy:launch(n, 2, x, y)
        expect.equal(y[{ { 1, n } }]:ne(2 * x[{ { 1, n } }] + 1):sum(), 0, "n = " .. n)
        expect.equal(y[-1], 1)
      end
      context:close()
    end
  end)

  it("has a 64-bit i and n, ends at return, and keeps local arrays and helpers to itself", function()
    local kernel = mf.kernel{
      name = "index", params = "int64_t *y",
      header = [[
        #include <stdint.h>
        #include <math.h>
        static const int WEIGHTS[] = {1, 10, 100};
        typedef struct { int64_t digits[40]; } number;
        inline int weight(int place) { return WEIGHTS[place]; }
        int64_t index(const number *restrict x, int place) { return x->digits[place] * weight(place); }
      ]],
      body = [[
        if (i == 0) { y[i] = sizeof i + sizeof n + (n << 32); return; }
        if (i % 2) return;
        number x;
        for (int k = 0; k < n; k++) x.digits[k] = i + k;
        y[i] = index(&x, i % 3); // the last line may end in a comment]],
    }
    local y, want = mf.full({ 40 }, -1, { dtype = "i64" }), { 16 + 40 * 2 ^ 32 }
    kernel:launch(40, y)
    for i = 1, 39 do want[i + 1] = i % 2 == 1 and -1 or (i + i % 3) * 10 ^ (i % 3) end
    expect.equal(y, want)
  end)

  it("has C's math functions and constants", function()
    local x, nan = 0.75, 0 / 0
    local cases = {
      { "expf(x)", math.exp(x) }, { "logf(x)", math.log(x) }, { "sin(x)", math.sin(x) }, { "tanhf(x)", math.tanh(x) },
      { "pow(x, 3)", x ^ 3 }, { "atan2f(x, -1)", math.atan2(x, -1) }, { "rsqrtf(x)", x ^ -0.5 },
      { "fmodf(5, x)", 0.5 }, { "cbrt(x)", x ^ (1 / 3) }, { "tgammaf(x + 3.25f)", 6 }, { "ldexpf(x, 2)", 3 },
      { "roundf(x + 1.75f)", 3 }, { "rintf(x + 1.75f)", 2 }, { "round(-x - 1.75)", -3 },
      { "roundf(nextafterf(x - 0.25f, 0))", 0 }, { "fminf(NAN, x)", x }, { "fmax(x, NAN)", x },
      { "max(min(x, 0.5f), -1.0f)", 0.5 }, { "abs(-x)", x }, { "abs(-3) / 2", 1 }, { "sizeof(sqrt(x))", 8 },
      { "isnan(NAN) && isinf(INFINITY) && isfinite(x)", 1 }, { "-INFINITY", -math.huge }, { "NAN", nan },
      { "M_PI", math.pi }, { "FLT_EPSILON * 0x1p23", 1 }, { "(uint8_t)INT32_MAX", 255 }, { "(size_t)true", 1 },
    }
    local lines = {}
    for i, case in ipairs(cases) do lines[i] = ("y[%d] = %s;"):format(i - 1, case[1]) end
    local y = mf.zeros({ #cases }, { dtype = "f64" })
    mf.kernel{ name = "math", params = "float x, double *y", body = table.concat(lines, "\n") }:launch(1, x, y)
    for i, case in ipairs(cases) do expect.close(y[i], case[2], 1e-6, case[1]) end
  end)

  it("gives the bits that the same tensor expression does", function()
    local x, y = mf.linspace(-20, 20, 1001):eval(), mf.zeros(1001)
    mf.kernel{ name = "bits", params = "const float *x, float *y", body = "y[i] = expf(x[i]) * x[i] + sinf(x[i]);" }
      :launch(1001, x, y)
    expect.identical(y, mf.exp(x) * x + mf.sin(x))
  end)

  it("scatters with mf_atomic_add, which gives the old value", function()
    local kernel = mf.kernel{
      name = "histogram",
      params = "float *a, double *b, int *c, uint32_t *d, int64_t *e, unsigned long long *f, uint8_t *seen",
      body = [[
        mf_atomic_add(&a[i % 3], 1); mf_atomic_add(&b[i % 3], 0.5); mf_atomic_add(&c[i % 3], -1);
        mf_atomic_add(d + i % 3, 2); mf_atomic_add(f + i % 3, 1ull << 32);
        seen[mf_atomic_add(e, 1)] += 1;
      ]],
    }
    local context, each, totals = mf.context{ device = mf.device(), threads = 4 }, 20000, {}
    for i, dtype in ipairs{ "f32", "f64", "i32", "u32", "i64", "u64" } do
      totals[i] = mf.tensor({ 0, 0, 0 }, { dtype = dtype, device = context })
    end
    totals[7] = mf.zeros({ 3 * each }, { dtype = "u8", device = context })
    kernel:launch(3 * each, unpack(totals))
    for i, step in pairs{ 1, 0.5, -1, 2, [6] = 2 ^ 32 } do
      expect.equal(totals[i], { each * step, each * step, each * step })
    end
    expect.equal(totals[5], { 3 * each, 0, 0 })
    assert.is_true(totals[7]:eq(1):all())
    context:close()
  end)

  it("takes scalars and pointers of every dtype", function()
    local rows = {
      { "bool", "bool", true, false }, { "unsigned char", "u8", 255, 1 }, { "uint16_t", "u16", 65535, 1 },
      { "unsigned", "u32", 2 ^ 32 - 1, 1 }, { "size_t", "u64", 0xffffffffffffffffULL, 1 }, { "int8_t", "i8", -128, 1 },
      { "short", "i16", -32768, 1 }, { "int", "i32", -2 ^ 31, 1 }, { "long long", "i64", -0x7fffffffffffffffLL, 1 },
      { "mf_c128", "c128", values.complex(0.1, -2), values.complex(1, 1) }, { "mf_f16", "f16", 1.5, 1 },
      { "mf_bf16", "bf16", -2.5, 1 }, { "float", "f32", 0.25, 1 }, { "double", "f64", 0.1, 1 },
      { "mf_c64", "c64", values.complex(3, 4), values.complex(1, 1) },
    }
    local params, lines, list = {}, {}, {}
    for i, row in ipairs(rows) do
      params[i] = ("%s s_%s, %s *p_%s"):format(row[1], row[2], row[1], row[2])
      lines[i] = ("p_T[1] = p_T[0]; p_T[0] = s_T;"):gsub("T", row[2])
      list[2 * i - 1], list[2 * i] = row[3], mf.tensor({ row[4], row[3], row[3] }, { dtype = row[2] })
    end
    lines[#lines + 1] = [[
      p_f16[2] = mf_to_f16(mf_from_f16(s_f16) + 2048); p_bf16[2] = mf_to_bf16(mf_from_bf16(s_bf16) * 2);
      p_c64[2].re = s_c128.im; p_c64[2].im = s_c64.re;
    ]]
    mf.kernel{ name = "dtypes", params = table.concat(params, ", "), body = table.concat(lines, "\n") }
      :launch(1, unpack(list))
    local computed = { f16 = 2050, bf16 = -5, c64 = values.complex(-2, 3) }
    for i, row in ipairs(rows) do expect.equal(list[2 * i], { row[3], row[4], computed[row[2]] or row[3] }, row[2]) end
  end)
end)

describe("a launch", function()
  it("follows pending work, and no other tensor sees what it writes", function()
    local y = (mf.range(1, 4) * 10):eval()
    local pending, copy, reshaped, part = y + 0, y:copy(), y:reshape{ 2, 2 }:eval(), y[{ { 1, 2 } }]
    saxpy:launch(4, 1, mf.ones(2, 2) * 3 - 2, y)
    local later = y * 2
    saxpy:launch(4, 1, y + 0, y)
    expect.equal({ y, later }, { { 22, 42, 62, 82 }, { 22, 42, 62, 82 } })
    expect.equal({ pending, copy, reshaped:flatten() }, { { 10, 20, 30, 40 }, { 10, 20, 30, 40 }, { 10, 20, 30, 40 } })
    expect.equal(part, { 10, 20 })
  end)

  it("does not write through memory that only a reshape shares", function()
    local y = mf.tensor{ 1, 2, 3, 4 }
    local reshaped = y:reshape{ 2, 2 }:eval()
    saxpy:launch(4, 1, { 1, 1, 1, 1 }, reshaped)
    expect.equal({ y, reshaped }, { { 1, 2, 3, 4 }, { { 2, 3 }, { 4, 5 } } })
  end)

  it("copies only what is shared", function()
    local context = mf.context{ device = mf.device() }
    local x, y = mf.eval(mf.ones({ 4096 }, { device = context }), mf.zeros({ 4096 }, { device = context }))
    local before = context:stats()
    for _ = 1, 5 do saxpy:launch(4096, 1, x, y) end
    expect.equal(context:stats().peak_bytes, before.peak_bytes)
    expect.equal(context:stats().launches, before.launches + 5)
    local old = y:copy()
    for _ = 1, 5 do saxpy:launch(4096, 1, x, y) end
    expect.equal(context:stats().peak_bytes, before.peak_bytes + 4 * 4096)
    expect.equal({ old[1], y[1] }, { 5, 10 })
    context:close()
  end)

  it("shows a const argument the old value of a tensor that it also writes", function()
    local x = mf.range(1, 1000):eval()
    mf.kernel{ name = "reverse", params = "const float *x, float *y", body = "y[i] = x[n - 1 - i];" }:launch(1000, x, x)
    expect.equal(x, mf.range(1000, 1, -1))
  end)

  it("gives one memory to a tensor or a buffer that it writes twice", function()
    local kernel = mf.kernel{ name = "twice", params = "float *a, float *b", body = "a[i] = 1; b[i] += 2; a[i] *= 5;" }
    local x, buffer = mf.zeros(100), mf.buffer(100, "f32")
    local old = x:copy()
    kernel:launch(100, x, x)
    kernel:launch(100, buffer, buffer)
    expect.equal({ x, buffer:read(), old }, { mf.full({ 100 }, 15), mf.full({ 100 }, 15), mf.zeros(100) })
  end)

  it("writes through a result of indexing", function()
    local m = mf.tensor{ { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 }, { 9, 10 } }
    local old, row = m:copy(), m[2]
    m[2][1] = 30
    saxpy:launch(2, 100, m[1], row)
    expect.equal(row, { 130, 204 })
    saxpy:launch(5, 1000, { 1, 2, 3, 4, 5 }, m[{ { 5, 1, -1 }, 2 }])
    expect.equal(m, { { 1, 5002 }, { 130, 4204 }, { 5, 3006 }, { 7, 2008 }, { 9, 1010 } })
    expect.equal(old, { { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 }, { 9, 10 } })
  end)

  it("writes to one row of an expanded tensor alone", function()
    local m = mf.scope(function() return mf.tensor{ 1, 2 }:expand{ 2, 2 } end)
    saxpy:launch(2, 1, { 10, 10 }, m[1])
    expect.equal(m, { { 11, 12 }, { 1, 2 } })
  end)

  it("is whole or undone when memory runs short", function()
    local kernel = mf.kernel{ name = "both", params = "float *a, float *b", body = "a[i] += 1; b[i] += 1;" }
    local KiB = 1024
    local context = mf.context{ device = mf.device(), memory_limit = 100 * KiB }
    local counter, m = mf.eval(mf.zeros({ 4 }, { device = context }), mf.zeros({ 8, KiB }, { device = context }))
    local ballast, flat = mf.ones({ 14 * KiB }, { device = context }):eval(), m:flatten():eval()
    expect.error("OUT_OF_MEMORY", { op = "launch" }, function() kernel:launch(4, counter, m) end)
    expect.equal(counter[1], 0)
    -- There is room for the row, but not yet for the copy of m that it goes into.
    kernel:launch(4, counter, m[3])
    ballast:free()
    expect.equal({ counter[1], m[3][4], m:sum(), flat:sum() }, { 1, 1, 4, 0 })
    context:close()
  end)

  it("takes buffers beside tensors, and empty tensors that the body leaves alone", function()
    local buffer, y = filled{ 1, 2, 3 }, mf.ones(3)
    saxpy:launch(3, 2, buffer, y)
    saxpy:launch(3, 1, y, buffer)
    expect.equal({ y, buffer:read() }, { { 3, 5, 7 }, { 4, 7, 10 } })
    local empty = mf.zeros(0)
    mf.kernel{ name = "idle", params = "float *y", body = "" }:launch(1, empty)
    expect.equal(empty:shape(), { 0 })
  end)

  it("on a stream is ordered with tensors' work and with other streams", function()
    local first, second = mf.stream(), mf.stream()
    local x, y, buffer = mf.range(1, 3) * 2, mf.ones(3) * 100, filled{ 1, 1, 1 }
    saxpy:launch(3, 1, x, buffer, { stream = first })
    x:fill_(0):eval()
    saxpy:launch(3, 1, buffer, y, { stream = second })
    saxpy:launch(3, 1, y + 1, buffer, {})
    expect.equal({ y, buffer:read() }, { { 103, 105, 107 }, { 107, 111, 115 } })
  end)

  it("has a row in a profile", function()
    local x, y = mf.eval(mf.ones(64), mf.ones(64))
    assert.matches("saxpy", tostring(mf.profile(function() saxpy:launch(64, 1, x, y) end)))
  end)
end)

describe("the machine code of a body on the CPU", function()
  if mf.device() ~= "cpu" or jit.arch ~= "x64" or shell.run("objdump --version").status ~= 0 then return end

  for body, instruction in pairs{
    ["y[i] = a * x[i] + y[i];"] = "mulps", ["if (x[i] < 0) return; y[i] = fmaxf(helper(x[i]), a);"] = "divps",
  } do
    it("has vector instructions for " .. body, function()
      local folder = shell.make_folder()
      local script = ("mf.kernel{ name = 'k', params = %q, header = %q, body = %q }:prepare()"):format(
        SAXPY.params, "float helper(float x) { return 1 / (1 + expf(-x)); }", body)
      local code = shell.run(("MOONFUSE_CACHE_DIR=%s %s && objdump -d %s/*"):format(
        shell.quote(folder), shell.moonfuse("-e", script), shell.quote(folder))).stdout
      shell.remove_folder(folder)
      -- A store under a condition needs AVX2's masks.
      if instruction == "mulps" or code:find("vfmadd") then assert.matches(instruction, code) end
    end)
  end
end)

describe("the caches of kernels", function()
  it("compile a kernel once, however often it is created, and tell apart two of one name", function()
    local context = mf.context{ device = mf.device() }
    local x, y = mf.tensor({ 1 }, { device = context }), mf.tensor({ 0 }, { device = context })
    assert.equal("saxpy", saxpy:prepare{ device = context }:name())
    local before = context:stats()
    assert.same({ 1, 0 }, { before.kernels, before.launches })
    for _ = 1, 300 do mf.kernel(SAXPY):launch(1, 1, x, y) end
    assert.same({ 1, before.compiles }, { context:stats().kernels, context:stats().compiles })
    mf.kernel{ name = "saxpy", params = SAXPY.params, body = "y[i] = -y[i];" }:launch(1, 1, x, y)
    expect.equal({ y[1], context:stats().kernels }, { -300, 2 })
    context:close()
  end)

  it("spare a second process from compiling", function()
    local folder = shell.make_folder()
    local script = [[local y = mf.tensor{ 1 }
      mf.kernel{ name = "one", params = "float *y", body = "y[i] += 1;" }:launch(1, y)
      print(y[1], mf.stats().compiles)]]
    local line = ("MOONFUSE_CACHE_DIR=%s %s"):format(shell.quote(folder), shell.moonfuse("-e", script))
    local outputs = { shell.run(line).stdout, shell.run(line).stdout }
    shell.remove_folder(folder)
    assert.same({ "2\t1\n", "2\t0\n" }, outputs)
  end)
end)
