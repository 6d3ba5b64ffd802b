-- Downloads the files of a model from Hugging Face with curl, once, into a cache folder.
local hub = {}

local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

local function succeeds(line)
  local status = os.execute(line)
  return status == 0 or status == true
end

local function exists(path)
  local file = io.open(path, "rb")
  return file ~= nil and file:close()
end

local function cache_folder()
  local base = setting("XDG_CACHE_HOME") or setting("HOME") and setting("HOME") .. "/.cache"
  return setting("MOONFUSE_MODELS_DIR") or base and base .. "/moonfuse-models"
    or error("there is no folder for models: set MOONFUSE_MODELS_DIR", 0)
end

-- The file gets its name only once it is whole, and an interrupted download leaves nothing.
local DOWNLOAD = [[
  url=%s path=%s
  part=$path.$$.part
  trap 'rm -f -- "$part"' EXIT
  trap 'exit 1' HUP INT TERM
  if [ -t 2 ]; then progress=--progress-bar; else progress=--silent; fi
  curl --fail --location --globoff --show-error $progress --retry 2 --connect-timeout 30 --speed-time 300 \
    --create-dirs --output "$part" --url "$url" && mv -- "$part" "$path"
]]

local function download(url, path)
  local remedy = "Set HF_ENDPOINT to a mirror, or name a folder that has the model's files."
  if not succeeds("command -v curl >/dev/null") then error("downloading " .. url .. " needs curl: install it", 0) end
  io.stderr:write("Downloading ", url, "\n")
  if not succeeds(DOWNLOAD:format(quote(url), quote(path))) then
    error(("could not download %s to %s. %s"):format(url, path, remedy), 0)
  end
end

--- The folder that has these files of a repository, such as "openai-community/gpt2".
---@param repository string
---@param names string[]
---@return string
function hub.fetch(repository, names)
  local endpoint = (setting("HF_ENDPOINT") or "https://huggingface.co"):gsub("/+$", "")
  local folder = cache_folder() .. "/" .. repository
  for _, name in ipairs(names) do
    local path = folder .. "/" .. name
    if not exists(path) then download(("%s/%s/resolve/main/%s"):format(endpoint, repository, name), path) end
  end
  return folder
end

return hub
