return [==[
# Reductions, order and products
| `axes` is nil (all), a number or a list, of which `{}` is none. `keepdim=true` leaves the reduced axes with size 1,
| and `dtype` is that of the result. Halves accumulate in `f32`, and `promote=true` returns that. Indices are `i64`.
| [Scans, sorting, masks and einsum](order.md) has more.

mf.sum(x, axes, {keepdim=, dtype=, promote=})
  The sum over `axes`, or over all of them. Integers sum to `i64`.
  > mf.sum({{1, 2}, {3, 4}}, 1) --> {4, 6}

mf.prod(x, axes, {keepdim=, dtype=, promote=})
  The product over `axes`, or over all of them.
  > mf.prod{2, 3, 4} --> 24

mf.mean(x, axes, {keepdim=, dtype=, promote=})
  The mean over `axes`, or over all of them.
  > mf.mean({{1, 2}, {3, 4}}, 2, {keepdim = true}) --> {{1.5}, {3.5}}

mf.var(x, axes, {ddof=0, keepdim=, dtype=, promote=})
  The variance, whose divisor is the count less `ddof`.
  > mf.tensor{1, 2, 3}:var{ddof = 1} --> 1

mf.std(x, axes, {ddof=0, keepdim=, dtype=, promote=})
  The standard deviation: the square root of `var`.
  > mf.std{1, 5} --> 2

mf.min(x, axes, {keepdim=})
  The least element. NaN propagates, and no elements is `EMPTY_REDUCTION`.
  > mf.min{3, 1, 2} --> 1

mf.max(x, axes, {keepdim=})
  The greatest element. NaN propagates, and no elements is `EMPTY_REDUCTION`.
  > mf.max({{1, 5}, {3, 2}}, 2) --> {5, 3}

mf.any(x, axes, {keepdim=})
  Whether any element is not zero. With no other arguments it gives a Lua boolean.
  > mf.tensor{1, 5}:gt(3):any() --> true

mf.all(x, axes, {keepdim=})
  Whether no element is zero. With no other arguments it gives a Lua boolean.
  > mf.all({{1, 0}, {1, 1}}, 2) --> {false, true}

mf.norm(x, axes, {p=2, keepdim=, dtype=, promote=})
  The vector `p`-norm of the elements along `axes`.
  > mf.norm{3, 4} --> 5

mf.argmin(x, axis, {keepdim=})
  The index of the first least element along `axis`, or in row-major order without one.
  > mf.argmin{3, 1, 1} --> 2

mf.argmax(x, axis, {keepdim=})
  The index of the first greatest element along `axis`, or in row-major order without one.
  > mf.argmax({{1, 5}, {3, 2}}, 2) --> {2, 1}

mf.cumsum(x, axis)
  Running sums along `axis`, by default the last.
  > mf.cumsum{1, 2, 3} --> {1, 3, 6}

mf.cumprod(x, axis)
  Running products along `axis`, by default the last.
  > mf.cumprod{2, 3, 4} --> {2, 6, 24}

mf.sort(x, axis, {descending=false})
  The values in order along `axis`, by default the last. NaN comes last in both directions.
  > mf.sort{3, 1, 2} --> {1, 2, 3}

mf.argsort(x, axis, {descending=false})
  The indices that sort `x`. Equal elements keep their order.
  > mf.argsort{30, 10, 20} --> {2, 3, 1}

mf.topk(x, k, axis, {largest=true})
  Two results: the `k` largest values along `axis`, by default the last, in order; and their indices.
  > {mf.topk({10, 30, 20}, 2)} --> {{30, 20}, {2, 3}}

mf.matmul(a, b)
  The matrix product over the last two axes, with the others broadcast. A vector counts as a row on the left and a
  column on the right.
  > mf.matmul({{1, 2}, {3, 4}}, {1, 1}) --> {3, 7}

mf.dot(a, b)
  The inner product of two vectors.
  > mf.dot({1, 2}, {3, 4}) --> 11

mf.outer(a, b)
  The matrix of each element of `a` times each of `b`.
  > mf.outer({1, 2}, {3, 4}) --> {{3, 4}, {6, 8}}

mf.einsum(spec, ...)
  Products and sums in NumPy's subscripts: letters name axes, and those that are not in the result are summed.
  > mf.einsum("ii->", {{1, 2}, {3, 4}}) --> 5
]==]
