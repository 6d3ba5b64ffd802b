return {
  option_keys = { "nested" },
  calls = { ["mf.load"] = function(OPTIONS) return "tests/fixtures/files/dtypes.safetensors", OPTIONS end },
}
