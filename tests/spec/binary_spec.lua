local fixtures = require "support.fixtures"

describe("binary operations, where and clip match NumPy:", function()
  fixtures.declare(it, "binary")
end)
