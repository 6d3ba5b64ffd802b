local property = require "support.graph.property"

describe("random graphs rich in views match the plain evaluator:", function()
  property.declare(it, "views", 30)
end)
