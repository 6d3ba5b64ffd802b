local fixtures = require "support.fixtures"

describe("astype matches NumPy, and saturates:", function()
  fixtures.declare(it, "casts")
end)
