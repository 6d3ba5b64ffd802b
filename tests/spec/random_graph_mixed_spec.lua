local property = require "support.graph.property"

describe("random graphs of every kind of operation match the plain evaluator:", function()
  property.declare(it, "mixed", 30)
end)
