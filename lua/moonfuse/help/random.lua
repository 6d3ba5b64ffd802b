return [==[
# Random numbers
| All devices share one stream, whose first seed is 0.

mf.random.seed(n)
  Restarts the stream.
  > mf.random.seed(42)

mf.random.uniform(shape, {low=0, high=1, dtype=, device=})
  Floats from `low` up to `high`, and never `high` itself.
  > mf.random.uniform({100}, {low = -1}):lt(1):all() --> true

mf.random.normal(shape, {mean=0, std=1, dtype=, device=})
  Floats from a normal distribution.
  > mf.random.normal(2, 3):shape() --> {2, 3}

mf.random.integers(low, high, shape, {dtype=, device=})
  Integers from `low` to `high`, both included; `i64` by default.
  > mf.random.integers(1, 6, {1000}):max() --> 6

mf.random.permutation(n, {dtype=, device=})
  1 to `n` in random order.
  > mf.random.permutation(3):sort() --> {1, 2, 3}

mf.random.categorical(logits, {dtype=, device=})
  For each row, one index along the last axis, with the probabilities of its softmax.
  > mf.random.categorical{-math.huge, 0} --> 2

mf.random.state()
  The stream's place, as a `u64` tensor that `mf.save` can store.
  > mf.random.state():shape() --> {2}

mf.random.set_state(state)
  Resumes the stream from what `state` gave, or from its `totable()`.
  > local state, first = mf.random.state(), mf.random.normal(3)
  > mf.random.set_state(state)
  > mf.random.normal(3):eq(first):all() --> true
]==]
