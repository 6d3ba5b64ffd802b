local fixtures = require "support.fixtures"

describe("neural-network operations match PyTorch:", function()
  fixtures.declare(it, "nn")
end)
