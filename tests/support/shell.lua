-- Running programs, and folders for them to run in.
local shell = {}

--- Goes before a command that may leak, or that leaves its Lua state open, whose heap LeakSanitizer cannot see.
shell.MAY_LEAK = "LSAN_OPTIONS=detect_leaks=0 "

function shell.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function shell.read(path)
  local file = assert(io.open(path, "rb"))
  local contents = file:read("*a")
  file:close()
  return contents
end

function shell.write(path, contents)
  local file = assert(io.open(path, "wb"))
  assert(file:write(contents))
  assert(file:close())
end

--- Runs a shell command line, with nothing on standard input. Gives `{status=, stdout=, stderr=}`.
function shell.run(line)
  local stderr_path = os.tmpname()
  local pipe = assert(io.popen(("(%s) </dev/null 2>%s; printf '\\n%%d' $?"):format(line, shell.quote(stderr_path))))
  local stdout, status = pipe:read("*a"):match("^(.*)\n(%d+)$")
  pipe:close()
  local stderr = shell.read(stderr_path)
  os.remove(stderr_path)
  return { status = tonumber(status), stdout = stdout, stderr = stderr }
end

--- The command line that runs the built command with these arguments.
function shell.moonfuse(...)
  local words = { assert(os.getenv("MOONFUSE_COMMAND"), "MOONFUSE_COMMAND is unset: use scripts/test"), ... }
  for i, word in ipairs(words) do words[i] = shell.quote(word) end
  return table.concat(words, " ")
end

--- The absolute path of the folder that the specs run in.
function shell.checkout()
  return (assert(shell.run("pwd").stdout:match("^(.+)\n$")))
end

function shell.make_folder()
  return (assert(shell.run("mktemp -d").stdout:match("^(.+)\n$")))
end

function shell.remove_folder(folder)
  assert(shell.run("rm -r " .. shell.quote(folder)).status == 0)
end

--- The sorted names in a folder, hidden ones too.
function shell.list(folder)
  local names = {}
  for name in shell.run("LC_ALL=C ls -A " .. shell.quote(folder)).stdout:gmatch("[^\n]+") do
    names[#names + 1] = name
  end
  return names
end

return shell
