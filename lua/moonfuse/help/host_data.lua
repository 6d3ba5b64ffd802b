return [==[
# A host's memory
| A pointer is FFI cdata or light userdata, and its data is row-major. `rows` limits a copy to the first rows.

mf.from_pointer(pointer, shape, {dtype=, device=})
  A tensor with a copy of host memory, which is `f32` by default.
  > mf.from_pointer(require("ffi").new("float[2]", 1, 2), {2}) --> {1, 2}

mf.copy_to(x, pointer, bytes, {rows=})
  Copies `x` to host memory, and waits for that. `bytes` is the size of the memory; an FFI array knows its own.
  > local array = require("ffi").new("float[2]")
  > mf.tensor{5, 6}:copy_to(array)
  > array[1] --> 6

mf.copy_from_(x, pointer, bytes, {rows=})
  Writes `x` from host memory of its dtype, and returns it.
  > mf.zeros(2):copy_from_(require("ffi").new("float[2]", 1, 2)) --> {1, 2}

mf.read_async(x, previous, {rows=})
  Starts to copy `x` to the host, and gives a readback. With an earlier one as `previous`, it reuses that.
  > local readback = mf.ones(4):read_async()
  > mf.zeros(4):read_async(readback)

readback:ready()
  Whether the copy has arrived. It never waits.
  > local has_arrived = mf.ones(4):read_async():ready()

readback:wait()
  Waits until the copy has arrived.
  > mf.ones(4):read_async():wait()

readback:pointer()
  The copy as a `void *`, after waiting for it. It lasts until the readback is reused, freed or collected.
  > local readback = mf.tensor{5, 6}:read_async()
  > require("ffi").cast("float *", readback:pointer())[1] --> 6

readback:bytes()
  The size of the copy.
  > mf.ones(4):read_async():bytes() --> 16

readback:free()
  Releases the readback and its memory now.
  > mf.ones(4):read_async():free()

mf.to_dlpack(x, {legacy=})
  Shares the memory of `x` as a `DLManagedTensorVersioned *`, or with `legacy` a `DLManagedTensor *`. The consumer must
  call its deleter once. `x` is then not a value: operations that read it run at once, and writes stay in place.
  > local x = mf.zeros(2)
  > local shared = mf.from_dlpack(x:to_dlpack())
  > x:add_(1)
  > shared --> {1, 1}

mf.from_dlpack(managed, {legacy=, copy=, device=})
  A tensor over another library's dense, row-major memory, or with `copy` a copy of memory of any strides. If this
  succeeds, it owns `managed`.
  > mf.from_dlpack(mf.ones(2):to_dlpack(), {copy = true}) --> {1, 1}

mf.is_shared(x)
  Whether the memory of `x` is shared through DLPack.
  > mf.ones(2):is_shared() --> false
]==]
