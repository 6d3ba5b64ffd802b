local fixtures = require "support.fixtures"

describe("Fourier transforms match NumPy:", function()
  fixtures.declare(it, "fft")
end)
