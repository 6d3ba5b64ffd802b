std = "luajit"
max_line_length = 120

files["tests/spec"] = { std = "+busted" }
files["examples/love"] = { globals = { "love" } }
-- Generated, with an array a line.
files["tests/fixtures"] = { max_line_length = false }
