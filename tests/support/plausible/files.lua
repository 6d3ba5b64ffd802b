return {
  option_keys = { "nested", "header", "columns", "delimiter", "decimal", "skip" },
  calls = { ["mf.load"] = function(OPTIONS) return "tests/fixtures/files/table.csv", OPTIONS end },
}
