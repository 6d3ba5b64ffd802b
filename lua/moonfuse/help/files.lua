return [==[
# Files
| The extension names the format. [Files](files.md) has the details and limits.

mf.load(path, {dtype=, device=, nested=})
  A tensor from `.npy`, `.png` or `.jpg`, or a table of tensors by name from `.safetensors`. `nested` splits names at
  their dots.
  > mf.save("model.safetensors", {layer = {w = mf.ones(2)}})
  > mf.load("model.safetensors", {nested = true}).layer.w --> {1, 1}

mf.save(path, value)
  Writes a tensor as `.npy` or `.png`, or nested tables of tensors as `.safetensors`. If it fails, the old file is
  whole.
  > mf.save("x.npy", mf.range(1, 3))
  > mf.load("x.npy") --> {1, 2, 3}
]==]
