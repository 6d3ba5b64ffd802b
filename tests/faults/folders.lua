-- Folders for scenarios, under one that scripts/test-faults removes. A shell would take longer than a whole run.
local ffi = require "ffi"

ffi.cdef "int mkdir(const char *path, unsigned mode);"

local PRIVATE = tonumber("700", 8)

local folders = { top = assert(os.getenv("TMPDIR"), "use scripts/test-faults") }

--- Gives its path.
function folders.make(name)
  local path = ("%s/%s"):format(folders.top, name)
  assert(ffi.C.mkdir(path, PRIVATE) == 0)
  return path
end

function folders.require_empty(path)
  assert(os.remove(path), "a temporary file is left")
  assert(ffi.C.mkdir(path, PRIVATE) == 0)
end

return folders
