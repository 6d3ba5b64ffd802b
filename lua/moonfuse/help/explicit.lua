return [==[
# Buffers, streams and plans
| Mutable memory, and work that is queued when it is called. [Buffers, streams and plans](explicit.md) has the rules.

mf.buffer(count, dtype, {device=, pinned=})
  Memory for `count` elements, zeroed, and `f32` by default. A pinned buffer is host memory that a GPU can address.
  > #mf.buffer(4, "i32") --> 4

mf.is_buffer(value)
  Whether `value` is a buffer.
  > mf.is_buffer(mf.buffer(4)) --> true

mf.copy_range(target, at, source, from, count, {stream=})
  Copies `count` elements between buffers. Positions count from 1, and the ranges may overlap.
  > local b = mf.buffer(3):write{1, 2, 3}; mf.copy_range(b, 2, b, 1, 2)

buffer:write(source, {stream=})
  Fills the buffer from a table, a tensor or a buffer with as many elements, and returns it.
  > mf.buffer(2):write(mf.ones(2)):read() --> {1, 1}

buffer:read()
  The elements, as a flat list.
  > mf.buffer(2):read() --> {0, 0}

buffer:tensor(shape)
  A tensor with a copy of the first elements; by default all of them, as a vector.
  > mf.buffer(4):write{1, 2, 3, 4}:tensor(2, 2) --> {{1, 2}, {3, 4}}

buffer:bytes()
  The size in bytes. `#buffer` is the number of elements.
  > mf.buffer(4, "f64"):bytes() --> 32

buffer:dtype()
  The name of the element type.
  > mf.buffer(4):dtype() --> "f32"

buffer:device()
  The name of its device.
  > mf.buffer(4, "f32", {device = "cpu"}):device() --> "cpu"

buffer:is_pinned()
  Whether it was made with `pinned`.
  > mf.buffer(4):is_pinned() --> false

buffer:pointer()
  A `void *`: the device address, or the host address if pinned. It neither waits nor keeps the buffer alive.
  > local b = mf.buffer(4); local address = b:pointer()

buffer:free()
  Releases the buffer now, without disturbing queued work.
  > mf.buffer(4):free()

mf.stream{device=}
  A queue whose work may overlap that of others. Results are as if every call ran in order.
  > mf.buffer(2):write({1, 2}, {stream = mf.stream()})

stream:record()
  An event that follows all that the stream has been given.
  > local event = mf.stream():record()

stream:wait(event)
  Makes later work on the stream wait for an event.
  > mf.stream():wait(mf.stream():record())

stream:sync()
  Waits until the stream is idle.
  > mf.stream():sync()

stream:device()
  The name of its device.
  > mf.stream{device = "cpu"}:device() --> "cpu"

stream:free()
  Releases the stream now, without disturbing queued work.
  > mf.stream():free()

event:ready()
  Whether the work before the event has finished. It never waits.
  > local is_done = mf.stream():record():ready()

event:wait()
  Waits until the work before the event has finished.
  > mf.stream():record():wait()

event:elapsed(earlier)
  The seconds since an earlier event of the same device. It waits for both.
  > local s = mf.stream(); local start = s:record(); local seconds = s:record():elapsed(start)

event:free()
  Releases the event now.
  > mf.stream():record():free()

mf.plan.matmul{m=, n=, k=, dtype=, transpose_a=, transpose_b=, batch=, tf32=, device=}
  A plan that multiplies `[m, k]` by `[k, n]` in buffers.
  > local plan = mf.plan.matmul{m = 64, n = 32, k = 128, dtype = "f16"}

matmul_plan:run(a, b, c, {alpha=1, beta=0, stream=})
  Writes `alpha * a * b + beta * c` to `c`, which is neither `a` nor `b`.
  > local a, c = mf.buffer(2):write{3, 4}, mf.buffer(1)
  > mf.plan.matmul{m = 1, n = 1, k = 2}:run(a, a, c)
  > c:read() --> {25}

matmul_plan:free()
  Releases the plan now.
  > mf.plan.matmul{m = 1, n = 1, k = 2}:free()

mf.plan.fft{shape=, type="c2c", dtype=, batch=1, inverse=, device=}
  A plan for an unnormalised transform of 1 to 3 axes. `type` may also be `"r2c"` or `"c2r"`, and `dtype` is the real
  type.
  > local plan = mf.plan.fft{shape = {16, 16}, type = "r2c"}

fft_plan:run(input, output, {stream=})
  Transforms one buffer into another, and keeps the input.
  > local signal, spectrum = mf.buffer(4):write{1, 1, 1, 1}, mf.buffer(3, "c64")
  > mf.plan.fft{shape = {4}, type = "r2c"}:run(signal, spectrum)
  > spectrum:tensor():real() --> {4, 0, 0}

fft_plan:free()
  Releases the plan now.
  > mf.plan.fft{shape = {4}}:free()

mf.plan.conv2d{input=, kernel=, stride=, padding=, dilation=, groups=, dtype=, device=}
  A plan that convolves buffers as `mf.nn.conv2d` does, with no bias. `input` and `kernel` are shapes.
  > local plan = mf.plan.conv2d{input = {8, 56, 56, 64}, kernel = {3, 3, 64, 64}, padding = 1}

conv2d_plan:run(x, w, y, {workspace=, stream=})
  Writes the convolution to `y`. `workspace` is a buffer of at least `workspace_bytes()`.
  > local plan = mf.plan.conv2d{input = {1, 2, 2, 1}, kernel = {2, 2, 1, 1}}
  > local x, y = mf.buffer(4):write{1, 2, 3, 4}, mf.buffer(1)
  > plan:run(x, x, y, {workspace = mf.buffer(plan:workspace_bytes() + 1, "u8")})
  > y:read() --> {30}

conv2d_plan:workspace_bytes()
  The workspace that `run` needs, which may be 0.
  > local bytes = mf.plan.conv2d{input = {1, 4, 4, 1}, kernel = {3, 3, 1, 8}}:workspace_bytes()

conv2d_plan:output_shape()
  The shape of the result.
  > mf.plan.conv2d{input = {1, 4, 4, 1}, kernel = {3, 3, 1, 8}}:output_shape() --> {1, 2, 2, 8}

conv2d_plan:free()
  Releases the plan now.
  > mf.plan.conv2d{input = {1, 4, 4, 1}, kernel = {3, 3, 1, 8}}:free()
]==]
