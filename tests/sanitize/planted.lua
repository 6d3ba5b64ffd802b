-- Commits the fault that its argument names, in a kernel, for scripts/sanitize to show that it would be seen.
local mf = require "moonfuse"

local bodies = {
  padding = "x[3] = 1;", -- within the pool's block, which has room for 64
  overflow = "x[0] = 2147483647 + (int)n;",
  leak = "void *malloc(unsigned long); for (int j = 0; j < 9; j++) x[0] = !malloc(8);",
}
mf.kernel { name = "planted", params = "float *x", body = bodies[arg[1]] }:launch(1, mf.zeros(3))
