return [==[
# Moving and indexing
| These rearrange or select elements. The forms of `x[...]` are in [the guide](lua.md#indexing). A table given as
| `indices` becomes `i64`.

mf.reshape(x, shape)
  The same elements in another shape, which may be plain numbers. One size may be -1, for whatever fits.
  > mf.range(1, 4):reshape(2, -1) --> {{1, 2}, {3, 4}}

mf.flatten(x)
  The elements as a vector, in row-major order.
  > mf.eye(2):flatten() --> {1, 0, 0, 1}

mf.permute(x, axes)
  A tensor whose axis `i` is axis `axes[i]` of `x`.
  > mf.zeros(2, 3, 4):permute(3, 1, 2):shape() --> {4, 2, 3}

mf.transpose(x, a, b)
  Swaps two axes.
  > mf.zeros(2, 3, 4):transpose(1, 3):shape() --> {4, 3, 2}

mf.t(x)
  Swaps the last two axes.
  > mf.t{{1, 2}, {3, 4}} --> {{1, 3}, {2, 4}}

mf.expand(x, shape)
  Broadcasts to `shape`.
  > mf.tensor{1, 2}:expand(2, 2) --> {{1, 2}, {1, 2}}

mf.squeeze(x, axes)
  Removes axes of size 1: those given, or all of them.
  > mf.zeros(1, 3, 1):squeeze():shape() --> {3}

mf.unsqueeze(x, axis)
  Inserts an axis of size 1, which is `axis` in the result.
  > mf.zeros(3):unsqueeze(-1):shape() --> {3, 1}

mf.slice(x, axis, from, to, step)
  A range of one axis, with both ends. `step` defaults to 1, and `to` to the end that it heads for.
  > mf.range(1, 5):slice(1, 2, 4) --> {2, 3, 4}

mf.flip(x, axes)
  Reverses the axes given, or all of them.
  > mf.flip{1, 2, 3} --> {3, 2, 1}

mf.roll(x, shift, axes)
  Rotates elements towards higher indices, by one shift or one for each axis. Without `axes` it rolls in row-major
  order.
  > mf.roll({1, 2, 3}, 1) --> {3, 1, 2}

mf.tile(x, counts)
  Repeats the whole tensor along each axis.
  > mf.tensor{1, 2}:tile(2) --> {1, 2, 1, 2}

mf.pad(x, {{before, after}, ...}, {mode="constant", value=0})
  Adds elements at the ends of each axis; one pair or number serves all. The other modes are `"edge"`, `"reflect"`
  and `"wrap"`.
  > mf.pad({1, 2}, {{1, 2}}, {mode = "edge"}) --> {1, 1, 2, 2, 2}

mf.concat(list, axis)
  Joins tensors along an axis that they have, by default the first.
  > mf.concat{mf.zeros(1), mf.ones(2)} --> {0, 1, 1}

mf.stack(list, axis)
  Joins tensors of one shape along a new axis, by default the first.
  > mf.stack({mf.zeros(2), mf.ones(2)}, 2) --> {{0, 1}, {0, 1}}

mf.split(x, count, axis)
  A list of `count` equal parts along `axis`, by default the first.
  > mf.range(1, 4):split(2) --> {{1, 2}, {3, 4}}

mf.tril(x, k)
  Zeroes what lies above diagonal `k`, by default 0, of the last two axes.
  > mf.ones(2, 2):tril() --> {{1, 0}, {1, 1}}

mf.triu(x, k)
  Zeroes what lies below diagonal `k`, by default 0, of the last two axes.
  > mf.ones(2, 2):triu(1) --> {{0, 1}, {0, 0}}

mf.take(x, indices, axis)
  The slices at `indices`, whose shape replaces `axis`, by default the first.
  > mf.take({10, 20, 30}, {3, 1}) --> {30, 10}

mf.gather(x, indices, axis)
  One element for each entry of `indices`, which has the rank of `x` and gives its place along `axis`, by default the
  first.
  > mf.gather({{1, 2}, {3, 4}}, {{2}, {1}}, 2) --> {{2}, {3}}

mf.scatter(x, indices, values, axis)
  A new tensor, with `values` put where `gather` would read. Of repeated indices the last wins.
  > mf.zeros(3):scatter({3, 1}, {5, 6}) --> {6, 0, 5}

mf.scatter_add(x, indices, values, axis)
  A new tensor, with `values` added where `gather` would read.
  > mf.zeros(3):scatter_add({1, 3, 3}, 1) --> {1, 0, 2}

mf.nonzero(x)
  The indices of each element that is not zero, as `[count, ndim]`, in row-major order.
  > mf.nonzero{0, 7, 8} --> {{2}, {3}}
]==]
