return [==[
# Comparisons, logic and bits
| Lua makes a boolean of any comparison operator, so elements are compared by name. `==` between tensors is identity,
| and `<`, `<=`, and `==` with a number raise an error.

mf.eq(a, b)
  Where `a` equals `b`, as `bool`.
  > mf.tensor{1, 2}:eq(2) --> {false, true}

mf.ne(a, b)
  Where `a` differs from `b`.
  > mf.tensor{1, 2}:ne(2) --> {true, false}

mf.lt(a, b)
  Where `a` is less than `b`.
  > mf.tensor{1, 2}:lt(2) --> {true, false}

mf.le(a, b)
  Where `a` is at most `b`.
  > mf.tensor{2, 3}:le(2) --> {true, false}

mf.gt(a, b)
  Where `a` is greater than `b`.
  > mf.tensor{2, 3}:gt(2) --> {false, true}

mf.ge(a, b)
  Where `a` is at least `b`.
  > mf.tensor{1, 2}:ge(2) --> {false, true}

mf.isnan(x)
  Where `x` is NaN.
  > mf.isnan{1, 0 / 0} --> {false, true}

mf.isinf(x)
  Where `x` is infinite.
  > mf.isinf{1, -math.huge} --> {false, true}

mf.isfinite(x)
  Where `x` is neither infinite nor NaN.
  > mf.isfinite{1, 0 / 0} --> {true, false}

mf.allclose(a, b, {rtol=1e-5, atol=1e-8})
  Whether every `abs(a - b)` is at most `atol + rtol * abs(b)`, as a Lua boolean.
  > mf.allclose({1, 2}, {1, 2.000001}) --> true

mf.logical_and(a, b)
  Where neither is zero or false.
  > mf.logical_and({true, true}, {true, false}) --> {true, false}

mf.logical_or(a, b)
  Where either is not zero or false.
  > mf.logical_or({false, false}, {true, false}) --> {true, false}

mf.logical_xor(a, b)
  Where exactly one is not zero or false.
  > mf.logical_xor({true, true}, {true, false}) --> {false, true}

mf.logical_not(x)
  Where `x` is zero or false.
  > mf.logical_not{0, 3} --> {true, false}

mf.bit_and(a, b)
  The bitwise and of integers or booleans.
  > mf.tensor(12, {dtype = "u8"}):bit_and(10) --> 8

mf.bit_or(a, b)
  The bitwise or of integers or booleans.
  > mf.tensor(12, {dtype = "u8"}):bit_or(10) --> 14

mf.bit_xor(a, b)
  The bitwise exclusive or of integers or booleans.
  > mf.tensor(12, {dtype = "u8"}):bit_xor(10) --> 6

mf.bit_not(x)
  Integers or booleans with every bit flipped.
  > mf.tensor(12, {dtype = "u8"}):bit_not() --> 243

mf.shift_left(x, bits)
  Integers shifted towards the high bits.
  > mf.tensor(3, {dtype = "i32"}):shift_left(2) --> 12

mf.shift_right(x, bits)
  Integers shifted towards the low bits. Signed ones keep their sign.
  > mf.tensor(-8, {dtype = "i32"}):shift_right(1) --> -4
]==]
