local fixtures = require "support.fixtures"

describe("reductions match NumPy:", function()
  fixtures.declare(it, "reduction_axes")
end)
