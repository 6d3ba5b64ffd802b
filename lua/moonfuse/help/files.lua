return [==[
# Files and pictures
| A path's extension names the format. A plot goes to the terminal, or to `path`. Every plot takes `title`, `xlabel`,
| `ylabel`, `width` and `height`. [Files](files.md) and [Plots and progress](plots.md) have the details and limits.

mf.load(path, {dtype=, device=, nested=})
mf.load(path, {dtype=, device=, columns=, header=, delimiter=, decimal=, skip=})
  A tensor from `.npy`, `.png` or `.jpg`, or a table of tensors by name from `.npz` or `.safetensors`, whose names
  `nested` splits at their dots. The second form is for `.csv` and `.tsv`, which give an `f64` matrix and then the names
  of its columns. `columns` picks some by name or position, and an empty cell is NaN.
  > mf.save("model.safetensors", {layer = {w = mf.ones(2)}})
  > mf.load("model.safetensors", {nested = true}).layer.w --> {1, 1}

mf.save(path, value, {compress=})
mf.save(path, value, {columns=, delimiter=})
  Writes a tensor as `.npy` or `.png`, or nested tables of tensors as `.safetensors` or `.npz`, which `compress`
  deflates. The second form writes a matrix as `.csv` or `.tsv`, with `columns` as its header. If a save fails, the old
  file is whole.
  > mf.save("runs.csv", {{1, 0.5}, {2, 0.25}}, {columns = {"step", "loss"}})
  > {mf.load("runs.csv", {columns = {"loss"}})} --> {{{0.5}, {0.25}}, {"loss"}}

mf.plot.line(data, {path=, labels=, logy=, ...})
  Draws points joined in order. `data` is a vector, a matrix with a series in each column, `{x=, y=, label=}`, or a list
  of those. `path` ends in `.svg`.
  > local t = mf.linspace(0, 10, 100)
  > mf.plot.line({x = t, y = t:sin()}, {title = "A wave"})

mf.plot.scatter(data, {path=, labels=, logy=, ...})
  Draws points, from data as `mf.plot.line` takes it. `path` ends in `.svg`.
  > mf.plot.scatter{x = mf.random.normal(200), y = mf.random.normal(200)}

mf.plot.hist(data, {path=, labels=, bins=, ...})
  Draws the counts of all elements in equal bins. `path` ends in `.svg`.
  > mf.plot.hist(mf.random.normal(1000), {bins = 20, path = "normal.svg"})

mf.plot.image(x, {path=, low=, high=, axes=, ...})
  Draws `[H,W]` through a colour scale from `low` to `high`, or a picture `[H,W,C]`. `path` ends in `.png`.
  With `axes = false` there is nothing around it, and a PNG has one pixel for each element.
  > mf.plot.image(mf.range(1, 16):outer(mf.range(1, 16)))

mf.progress(n, {label=})
  Counts from 1 to `n` for a `for` loop, with a bar on standard error if that is a terminal.
  > for step in mf.progress(100, {label = "training"}) do end
]==]
