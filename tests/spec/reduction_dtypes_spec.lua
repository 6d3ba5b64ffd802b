local fixtures = require "support.fixtures"

describe("reductions of each dtype match NumPy:", function()
  fixtures.declare(it, "reduction_dtypes")
end)
