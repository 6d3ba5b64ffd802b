return [==[
# Arithmetic
| All of these work element by element, and broadcast. Integers wrap, and functions with fractional results make floats
| of them.

mf.add(a, b)
  The sum, also written `a + b`.
  > mf.tensor{1, 2} + 10 --> {11, 12}

mf.sub(a, b)
  The difference, also written `a - b`.
  > mf.sub({5, 7}, {1, 2}) --> {4, 5}

mf.mul(a, b)
  The product of each pair of elements, also written `a * b`. The matrix product is `matmul`.
  > mf.tensor{2, 3} * mf.tensor{4, 5} --> {8, 15}

mf.div(a, b)
  The quotient, also written `a / b`. Integers give `f32`.
  > mf.tensor({1, 3}, {dtype = "i32"}) / 2 --> {0.5, 1.5}

mf.floor_div(a, b)
  The quotient, rounded down. An integer divisor of 0 gives 0.
  > mf.floor_div({7, -7}, 2) --> {3, -4}

mf.mod(a, b)
  The remainder with the sign of `b`, also written `a % b`. An integer divisor of 0 gives 0.
  > mf.tensor{7, -7} % 3 --> {1, 2}

mf.pow(a, b)
  `a` to the power `b`, also written `a ^ b`.
  > mf.tensor{2, 3} ^ 2 --> {4, 9}

mf.neg(x)
  The negative, also written `-x`.
  > -mf.tensor{1, -2} --> {-1, 2}

mf.abs(x)
  The absolute value, which is real for a complex tensor.
  > mf.abs{-1, 2} --> {1, 2}

mf.sign(x)
  -1, 0 or 1.
  > mf.sign{-5, 0, 3} --> {-1, 0, 1}

mf.square(x)
  `x * x`.
  > mf.square{2, -3} --> {4, 9}

mf.sqrt(x)
  The square root, which is NaN for a negative real.
  > mf.sqrt{4, 9} --> {2, 3}

mf.rsqrt(x)
  `1 / sqrt(x)`.
  > mf.rsqrt{4, 16} --> {0.5, 0.25}

mf.exp(x)
  e to the power `x`.
  > mf.exp{0, 1} --> {1, 2.718}

mf.exp2(x)
  2 to the power `x`.
  > mf.exp2{-1, 3} --> {0.5, 8}

mf.expm1(x)
  `exp(x) - 1`, accurate near 0.
  > mf.expm1(1e-10) * 1e10 --> 1

mf.log(x)
  The natural logarithm.
  > mf.log{1, 10} --> {0, 2.303}

mf.log2(x)
  The logarithm to base 2.
  > mf.log2{1, 8} --> {0, 3}

mf.log10(x)
  The logarithm to base 10.
  > mf.log10{1, 1000} --> {0, 3}

mf.log1p(x)
  `log(1 + x)`, accurate near 0.
  > mf.log1p(1e-10) * 1e10 --> 1

mf.sin(x)
  The sine of an angle in radians.
  > mf.sin{0, math.pi / 2} --> {0, 1}

mf.cos(x)
  The cosine of an angle in radians.
  > mf.cos{0, math.pi} --> {1, -1}

mf.tan(x)
  The tangent of an angle in radians.
  > mf.tan{0, math.pi / 4} --> {0, 1}

mf.asin(x)
  The inverse sine, from -pi/2 to pi/2.
  > mf.asin{0, 1} --> {0, 1.571}

mf.acos(x)
  The inverse cosine, from 0 to pi.
  > mf.acos{1, -1} --> {0, 3.142}

mf.atan(x)
  The inverse tangent, from -pi/2 to pi/2.
  > mf.atan{0, 1} --> {0, 0.785}

mf.atan2(y, x)
  The angle of the point (`x`, `y`), from -pi to pi.
  > mf.atan2(1, -1) --> 2.356

mf.sinh(x)
  The hyperbolic sine.
  > mf.sinh{0, 1} --> {0, 1.175}

mf.cosh(x)
  The hyperbolic cosine.
  > mf.cosh{0, 1} --> {1, 1.543}

mf.tanh(x)
  The hyperbolic tangent.
  > mf.tanh{0, 1} --> {0, 0.762}

mf.erf(x)
  The error function.
  > mf.erf{0, 1} --> {0, 0.843}

mf.floor(x)
  Rounds down.
  > mf.floor{1.5, -1.5} --> {1, -2}

mf.ceil(x)
  Rounds up.
  > mf.ceil{1.5, -1.5} --> {2, -1}

mf.round(x)
  Rounds to the nearest whole number, and halves to the even one.
  > mf.round{0.5, 1.5, 2.6} --> {0, 2, 3}

mf.trunc(x)
  Rounds towards 0.
  > mf.trunc{1.5, -1.5} --> {1, -1}

mf.minimum(a, b)
  The smaller of each pair. NaN propagates.
  > mf.minimum({1, 5}, 3) --> {1, 3}

mf.maximum(a, b)
  The larger of each pair. NaN propagates.
  > mf.maximum({1, 5}, 3) --> {3, 5}

mf.clip(x, low, high)
  `x`, held between the bounds, either of which may be nil. NaN propagates.
  > mf.clip({-2, 0.5, 2}, 0, 1) --> {0, 0.5, 1}

mf.where(condition, a, b)
  `a` where `condition` is true, and `b` elsewhere.
  > mf.where({true, false}, {1, 2}, 0) --> {1, 0}

mf.complex(re, im)
  A complex tensor from its parts.
  > mf.complex(3, 4):abs() --> 5

mf.real(x)
  The real part.
  > mf.complex(3, 4):real() --> 3

mf.imag(x)
  The imaginary part.
  > mf.complex(3, 4):imag() --> 4

mf.conj(x)
  The complex conjugate.
  > mf.complex(3, 4):conj():imag() --> -4

mf.angle(x)
  The phase, from -pi to pi.
  > mf.complex(0, 1):angle() --> 1.571
]==]
