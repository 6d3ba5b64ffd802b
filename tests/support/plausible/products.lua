return { option_keys = {}, calls = { ["mf.matmul"] = function() return { { 1, 2 } }, { 3, 4 } end } }
