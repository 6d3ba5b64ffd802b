return [==[
# Compiled functions and custom kernels
| [Compiled functions](compile.md) and [Custom kernels](kernels.md) have the rules.

mf.compile(f, {shapes=, static=})
  A function that traces `f` once for each signature, and then replays it with one call into C. Tensors and numbers
  are inputs. `shapes` mirrors the arguments, with variables for sizes that change; `static` lists the positions of
  arguments that are fixed.
  > local scale = mf.compile(function(x, k) return x * k end)
  > scale(mf.tensor{1, 2}, 3) --> {3, 6}

mf.variable(name, min, max)
  Stands for any size within the inclusive bounds in the `shapes` of `mf.compile`, so that a new size needs no new
  trace.
  > local n = mf.variable("n", 1, 1000)
  > local mean = mf.compile(function(x) return x:sum() / n end, {shapes = {{n}}})
  > mean(mf.range(1, 5)) --> 3

compiled:into(targets, ...)
  Calls the function, and writes the tensors that it returns into those of the list `targets`.
  > local y = mf.zeros(2)
  > mf.compile(function(x) return x + 1 end):into({y}, mf.ones(2))
  > y --> {2, 2}

compiled:prepare(...)
  Traces and compiles for these arguments, and runs nothing.
  > mf.compile(function(x) x:add_(1) end):prepare(mf.zeros(2))

compiled:reset()
  Forgets every trace, and so the values that they captured.
  > local k = 2
  > local scale = mf.compile(function(x) return x * k end)
  > scale(mf.ones(1)); k = 3; scale:reset()
  > scale(mf.ones(1)) --> {3}

mf.kernel{name=, params=, body=, cuda=, header=}
  A kernel from source. `body` is C that runs once for each `i` from 0 to `n - 1` on any device; `cuda` is a whole CUDA
  kernel. `params` is a C parameter list. Nothing checks that the code stays within its arguments.
  > local twice = mf.kernel{name = "twice", params = "float *x", body = "x[i] *= 2;"}

kernel:launch(n, ..., {stream=})
kernel:launch({grid=, block=, shared=0}, ..., {stream=})
  Runs the body `n` times, or the raw CUDA on a grid. Pointer arguments are tensors or buffers, and are written unless
  they are `const`.
  > local x = mf.tensor{1, 2}
  > mf.kernel{name = "twice", params = "float *x", body = "x[i] *= 2;"}:launch(#x, x)
  > x --> {2, 4}

kernel:prepare{device=}
  Compiles now what the first launch would, and returns the kernel.
  > mf.kernel{name = "twice", params = "float *x", body = "x[i] *= 2;"}:prepare()

kernel:name()
  The name that it was given.
  > mf.kernel{name = "twice", params = "float *x", body = "x[i] *= 2;"}:name() --> "twice"

kernel:free()
  Releases the kernel now.
  > mf.kernel{name = "twice", params = "float *x", body = "x[i] *= 2;"}:free()
]==]
