return [==[
# Creating tensors
| A shape is a list or one number; where it is the only argument, it may be plain numbers. The default dtype is `f32`,
| and the default device is the current one.

mf.tensor(data, {dtype=, device=})
  A tensor from a number, a boolean, 64-bit or complex cdata, or nested lists of those or of tensors. Tensors keep
  their device by default. Ragged data is `INVALID_DIMENSION`.
  > mf.tensor({{1, 2}, {3, 4}}, {dtype = "i32"}):shape() --> {2, 2}

mf.zeros(shape, {dtype=, device=})
  A tensor of zeros.
  > mf.zeros(2, 3) --> {{0, 0, 0}, {0, 0, 0}}

mf.ones(shape, {dtype=, device=})
  A tensor of ones.
  > mf.ones({3}, {dtype = "u8"}) --> {1, 1, 1}

mf.full(shape, value, {dtype=, device=})
  A tensor with `value` in every place.
  > mf.full({2}, 7) --> {7, 7}

mf.zeros_like(x, {dtype=, device=})
  Zeros with the shape, and by default the dtype and device, of `x`.
  > mf.tensor{1, 2}:zeros_like() --> {0, 0}

mf.ones_like(x, {dtype=, device=})
  Ones with the shape, and by default the dtype and device, of `x`.
  > mf.tensor{5, 6}:ones_like() --> {1, 1}

mf.full_like(x, value, {dtype=, device=})
  `value` in every place, with the shape, and by default the dtype and device, of `x`.
  > mf.tensor{5, 6}:full_like(3) --> {3, 3}

mf.eye(n, {dtype=, device=})
  The identity matrix of `n` rows.
  > mf.eye(2) --> {{1, 0}, {0, 1}}

mf.range(from, to, step, {dtype=, device=})
  The values of a numeric `for`, so `to` is included and `step` defaults to 1. With 64-bit cdata it is exact, and `i64`
  by default.
  > mf.range(1, 7, 2) --> {1, 3, 5, 7}

mf.linspace(from, to, n, {dtype=, device=})
  `n` evenly spaced values, with both ends.
  > mf.linspace(0, 1, 3) --> {0, 0.5, 1}

mf.meshgrid(a, b, ...)
  One grid for each vector, with matrix indexing: the first varies along the first axis.
  > local rows, columns = mf.meshgrid(mf.range(1, 2), mf.range(1, 3))
  > rows * 10 + columns --> {{11, 12, 13}, {21, 22, 23}}
]==]
