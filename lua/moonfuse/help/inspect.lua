return [==[
# Inspecting, reading, converting and writing
| Reading a value runs the work that it needs. A name that ends in `_` changes its tensor, keeps its shape and dtype,
| and returns it; no other tensor sees the change.

mf.is_tensor(value)
  Whether `value` is a tensor.
  > mf.is_tensor{1, 2} --> false

mf.shape(x)
  The sizes, as a list.
  > mf.zeros(2, 3):shape() --> {2, 3}

mf.size(x, axis)
  The size of one axis. `#x` is that of the first.
  > mf.zeros(2, 3):size(-1) --> 3

mf.ndim(x)
  The number of axes.
  > mf.zeros(2, 3):ndim() --> 2

mf.numel(x)
  The number of elements.
  > mf.zeros(2, 3):numel() --> 6

mf.dtype(x)
  The name of the element type.
  > mf.tensor{true}:dtype() --> "bool"

mf.device(x)
  The device of `x`, as `"cpu"` or `"cuda:N"`. With no argument, the current device.
  > mf.zeros({1}, {device = "cpu"}):device() --> "cpu"

mf.item(x)
  The only element, as a number, a boolean or complex cdata (`z.re`, `z.im`). An integer that a double cannot hold is
  64-bit cdata.
  > mf.ones(4):sum():item() --> 4

mf.totable(x)
  The elements in nested lists, each as `item` gives it.
  > mf.eye(2):totable()[2] --> {0, 1}

mf.astype(x, dtype)
  A tensor of another dtype. A cast from float to integer truncates and saturates, and NaN gives 0.
  > mf.tensor{-1, 2.7, 300}:astype("u8") --> {0, 2, 255}

mf.to(x, device)
  A tensor with the same values on a device or in a context.
  > mf.ones(2):to("cpu"):device() --> "cpu"

mf.copy(x)
  A tensor with the same values, which writes to `x` do not reach. No data moves until one of the two is written.
  > local x = mf.zeros(2)
  > local before = x:copy()
  > x:add_(1)
  > before --> {0, 0}

mf.assign_(x, value)
  Writes `value`, broadcast to the shape of `x`. All of it is read first.
  > mf.zeros(2, 2):assign_{1, 2} --> {{1, 2}, {1, 2}}

mf.fill_(x, number)
  Writes one value to every element.
  > mf.zeros(2):fill_(5) --> {5, 5}

mf.add_(x, value)
  Writes `x + value` to `x`.
  > local m = mf.zeros(2, 2)
  > m[2]:add_(1)
  > m --> {{0, 0}, {1, 1}}

mf.sub_(x, value)
  Writes `x - value` to `x`.
  > mf.tensor{5, 6}:sub_(1) --> {4, 5}

mf.mul_(x, value)
  Writes `x * value` to `x`.
  > mf.tensor{5, 6}:mul_(2) --> {10, 12}

mf.div_(x, value)
  Writes `x / value` to `x`.
  > mf.tensor{5, 6}:div_(2) --> {2.5, 3}
]==]
