local fixtures = require "support.fixtures"

describe("products match NumPy:", function()
  fixtures.declare(it, "products")
end)
