local fixtures = require "support.fixtures"

describe("indexing matches NumPy and PyTorch:", function()
  fixtures.declare(it, "indexing")
end)
