local fixtures = require "support.fixtures"

describe("ordering matches NumPy:", function()
  fixtures.declare(it, "order")
end)
