local property = require "support.graph.property"

describe("random graphs rich in writes match the plain evaluator:", function()
  property.declare(it, "writes", 30)
end)
