local fixtures = require "support.fixtures"

describe("unary operations match NumPy:", function()
  fixtures.declare(it, "unary")
end)
