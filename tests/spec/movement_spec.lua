local fixtures = require "support.fixtures"

describe("movement matches NumPy:", function()
  fixtures.declare(it, "movement")
end)
