-- What takes the place of a good argument, as source with the names of props.lua. Each is wrong somewhere.
local props = require "support.wrong.props"

-- No string here has the extension of a file that could be saved.
local COMMON = [=[
  nil; false; true; 0; -1; 3; 1.5; 0 / 0; 1 / 0; -1 / 0; 2 ^ 31 - 1; 2 ^ 31; 2 ^ 53; 2 ^ 62; 2 ^ 63; -2 ^ 63; 1e300;
  0x7fffffffffffffffLL; -0x7fffffffffffffffLL - 1; 0xffffffffffffffffULL; 2i;
  ""; "cpu\0"; "/dev/null/%s{}"; ("x"):rep(5000);
  nothing; coroutine.create(nothing); io.stdout; newproxy(); lookalike(live.buffer);
  ffi.new("void *"); ffi.new("double[2]"); ffi.new("int", 1); ffi.typeof("int64_t"); ffi.typeof("complex"); Trap();
  ffi.typeof(one); ffi.typeof(one)(); ffi.typeof(n); ffi.typeof(n)();
  {}; { {} }; { 0 }; { 1.5 }; { 1, 1 }; { -2 ^ 63 }; { 2 ^ 62, 2 ^ 62 }; { 2 ^ 62, 0 }; { { -2 ^ 63, 2 ^ 62 } };
  { { 1, 2, 0 } }; { { 1, 2, -2 ^ 63 } }; { 1, nil, 2 }; { 1, { 2 } }; { "1" }; { unknown = 1 }; { [nothing] = 1 };
  { 1, 2, 3, 4, 5, 6, 7, 8, 9 }; cyclic(1, 2); cyclic("w", "y"); nested(70, 1, x);
  setmetatable({}, TRAPS); setmetatable({ 1 }, TRAPS);
  freed.tensor; { x, freed.tensor }; closed.tensor; foreign.tensor; leaked.tensor; leaked.number; n; 3 * n - 7;
  freed.buffer; closed.buffer; foreign.buffer; live.buffer; freed.stream; closed.stream; foreign.stream; live.stream;
  closed.context; foreign.context; live.compiled;
]=]

-- Each of these is right in many places, where it would need kernels of its own.
local WITH_KERNELS = [=[
  "bool"; "u8"; "i64"; "f16"; "c64"; one; v; x; image; typed "bool"; typed "u64"; typed "i8"; typed "bf16";
  typed "c128"; mf.zeros(0); mf.zeros(2, 0); mf.zeros(0, 2 ^ 40); mf.zeros(2 ^ 40, 0); mf.zeros(2, 0, 3, 2);
  x / 0 * 0; mf.ones(1, 1, 1, 1, 1, 1, 2, 2); { x, v }; mf.tensor({ 0, 2 ^ 62 }, { dtype = "i64" });
]=]

local function list(text)
  local values = {}
  for source in text:gmatch("%s*([^;]+);") do
    values[#values + 1] = { source = source, make = props.compile(source) }
  end
  return values
end

local values = { common = list(COMMON), all = list(COMMON .. WITH_KERNELS) }

local WITH_A_CONTEXT = "buffer conv2d_plan event fft_plan matmul_plan optimizer readback stream"

--- The states that an object of one kind can be in.
function values.of_kind(kind)
  local text = ("lookalike(live.%s);"):format(kind)
  if kind ~= "compiled" and kind ~= "context" then text = ("%s freed.%s;"):format(text, kind) end
  if WITH_A_CONTEXT:find(kind) then text = ("%s closed.%s; foreign.%s;"):format(text, kind, kind) end
  return list(text)
end

return values
