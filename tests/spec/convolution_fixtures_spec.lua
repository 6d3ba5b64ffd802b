local fixtures = require "support.fixtures"

describe("convolutions and pools match PyTorch:", function()
  fixtures.declare(it, "convolution")
end)
