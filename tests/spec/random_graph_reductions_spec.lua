local property = require "support.graph.property"

describe("random graphs rich in reductions match the plain evaluator:", function()
  property.declare(it, "reductions", 30)
end)
