return [==[
# Running, devices, memory and errors
| [The guide](lua.md#devices-and-settings) has the settings, and [Memory and profiling](memory.md) the rules for scopes
| and contexts.

mf.eval(...)
  Schedules tensors, or tables of them, together, so that they share kernels. Returns its arguments.
  > local a, b = mf.eval(mf.ones(2) + 1, mf.ones(2) * 3)

mf.sync()
  Waits until every open device has finished what was evaluated.
  > mf.ones(2):eval(); mf.sync()

mf.clock()
  Monotonic wall-clock seconds.
  > local start = mf.clock()

mf.timeit(f)
  The median seconds of `f`, with its results evaluated and waited for. After one untimed run it makes 5 to 1,000,
  for about 0.2 s.
  > local seconds = mf.timeit(function() return mf.ones(100):sum() end)

mf.profile(f, ...)
  Calls `f(...)`, evaluates its results, and gives a row of time, bytes and bandwidth for each kernel, slowest first.
  It prints as a table.
  > mf.profile(mf.tanh, mf.ones(100):eval())[1].calls --> 1

mf.explain(x, {target=})
  The steps and kernel sources that evaluating `x` would run, as a string, for `"cpu"` or `"cuda"`. It needs no GPU.
  > local text = mf.explain(mf.random.normal(8):tanh(), {target = "cuda"})

mf.stats()
  The current device's counters: `kernels`, `compiles`, `launches`, `allocations`, `bytes_in_use`, `bytes_cached`,
  `peak_bytes`, `graph_bytes` (host memory in handles and pending work) and `graph_launches` (CUDA graphs).
  > local used = mf.stats().bytes_in_use

mf.devices()
  The names of the usable devices.
  > mf.devices()[1] --> "cpu"

mf.set_device(device)
  Chooses where new tensors go: `"cpu"`, `"cuda"`, `"cuda:N"` or a context. A missing device is an error, never a
  fallback.
  > mf.set_device(mf.devices()[1])

mf.config{threads=, memory_limit=, cache_dir=, cache_limit=, jit=, tf32=, gc=, errors=}
  Changes settings on every device, open now or later, and returns them all. If one is wrong, none changes.
  > mf.config{tf32 = false}.errors --> "table"

mf.scope(f, ...)
  Calls `f(...)` and frees the tensors that it made, except those that it returns or keeps.
  > mf.scope(function() return (mf.ones(3) * 2):sum() end) --> 6

mf.keep(...)
  Exempts tensors, or those now in tables, from every scope. Returns its arguments.
  > mf.scope(function() cache = mf.keep(mf.ones(3)) end)

mf.free(x)
  Lets go of a tensor now. Any later use is `USE_AFTER_FREE`, but freeing twice is harmless.
  > mf.ones(1000):free()

mf.reclaim()
  Collects garbage, waits, and returns the cached memory of every context to the system.
  > mf.reclaim()

mf.context{device=, threads=, memory_limit=}
  A device with a pool, a stream, threads, a limit and counters of its own. It goes wherever a device's name does.
  > local x = mf.zeros({4}, {device = mf.context{memory_limit = 2^20}})

context:stats()
  The counters of `mf.stats`, for this context.
  > mf.context():stats().bytes_in_use --> 0

context:device()
  The name of its device.
  > mf.context{device = "cpu"}:device() --> "cpu"

context:sync()
  Waits until this context has finished what was evaluated.
  > mf.context():sync()

context:reclaim()
  `mf.reclaim`, for this context alone.
  > mf.context():reclaim()

context:close()
  Waits, and returns all of its memory, even that of live tensors. Any later use is `USE_AFTER_FREE`.
  > mf.context():close()

mf.is_error(value)
  Whether `value` is an error that Moonfuse raised.
  > mf.is_error(select(2, pcall(mf.zeros, -1))) --> true

mf.errors
  The description of each error code.
  > mf.errors.MULTIPLE_INFERRED_DIMS --> "a shape has more than one -1"

mf.version
  The version, as `"major.minor.patch"`.
  > local major = tonumber(mf.version:match("^%d+"))
]==]
