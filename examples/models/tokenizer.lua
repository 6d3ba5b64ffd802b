-- GPT-2's byte-level BPE tokenizer. Tokens count from 1, so each is one more than its id in other tools.
local json = require "models.json"
local words = require "models.words"

local END_OF_TEXT = "<|endoftext|>"
local UTF8_CHARACTER = "[^\128-\191][\128-\191]*"

-- The files spell each byte as a visible character: itself in Latin-1 if that is visible, else the next from U+0100.
local byte_of = {}
do
  local spare = 0x100
  for byte = 0, 255 do
    local code = byte
    if byte <= 0x20 or (byte >= 0x7f and byte <= 0xa0) or byte == 0xad then code, spare = spare, spare + 1 end
    local character = code < 0x80 and string.char(code) or string.char(0xc0 + math.floor(code / 64), 0x80 + code % 64)
    byte_of[character] = string.char(byte)
  end
end

local function unspell(spelling) return (spelling:gsub(UTF8_CHARACTER, byte_of)) end

---@class examples.Tokenizer
---@field end_of_text integer
---@field token_of table<string, integer>
---@field bytes_of string[]
---@field ranks table<string, table<string, integer>> by left and right part; the lowest merges first
local Tokenizer = {}
Tokenizer.__index = Tokenizer

--- The adjacent parts that merge first, if any do.
local function best_pair(ranks, parts)
  local best, left, right = math.huge, nil, nil
  for i = 1, #parts - 1 do
    local rank = ranks[parts[i]] and ranks[parts[i]][parts[i + 1]]
    if rank and rank < best then best, left, right = rank, parts[i], parts[i + 1] end
  end
  return left, right
end

--- A word's bytes, merged for as long as the table of ranks allows.
local function merge(ranks, word)
  local parts = {}
  for i = 1, #word do parts[i] = word:sub(i, i) end
  while true do
    local left, right = best_pair(ranks, parts)
    if not left then return parts end
    local merged, i = {}, 1
    while parts[i] do
      local joins = parts[i] == left and parts[i + 1] == right
      merged[#merged + 1] = joins and left .. right or parts[i]
      i = i + (joins and 2 or 1)
    end
    parts = merged
  end
end

--- The tokens of UTF-8 text, in which "<|endoftext|>" is one token.
---@param text string
---@return integer[]
function Tokenizer:encode(text)
  local tokens = {}
  for passage in (text .. END_OF_TEXT):gmatch("(.-)" .. END_OF_TEXT) do
    for _, word in ipairs(words.split(passage)) do
      for _, part in ipairs(merge(self.ranks, word)) do
        tokens[#tokens + 1] = self.token_of[part] or error(("the vocabulary lacks %q"):format(part), 0)
      end
    end
    tokens[#tokens + 1] = self.end_of_text
  end
  tokens[#tokens] = nil
  return tokens
end

--- The bytes of the tokens. A token may hold only a part of a character.
---@param tokens integer[]
---@return string
function Tokenizer:decode(tokens)
  local parts = {}
  for i, token in ipairs(tokens) do
    parts[i] = self.bytes_of[token] or error("the vocabulary lacks the token " .. token, 0)
  end
  return table.concat(parts)
end

local tokenizer = {}

--- From the vocab.json and merges.txt in a folder.
---@param folder string
---@return examples.Tokenizer
function tokenizer.load(folder)
  local token_of, bytes_of, ranks, rank = {}, {}, {}, 0
  for spelling, id in pairs(json.read(folder .. "/vocab.json")) do
    local bytes = unspell(spelling)
    token_of[bytes], bytes_of[id + 1] = id + 1, bytes
  end

  local merges, problem = io.open(folder .. "/merges.txt")
  if not merges then error(problem, 0) end
  for line in merges:lines() do
    local left, right = line:match("^([^ ]+) ([^ \r]+)")
    if left and left ~= "#version:" then
      left, right, rank = unspell(left), unspell(right), rank + 1
      ranks[left] = ranks[left] or {}
      ranks[left][right] = rank
    end
  end
  merges:close()

  local end_of_text = token_of[END_OF_TEXT] or error(("%s/vocab.json lacks %s"):format(folder, END_OF_TEXT), 0)
  return setmetatable({ token_of = token_of, bytes_of = bytes_of, ranks = ranks, end_of_text = end_of_text }, Tokenizer)
end

return tokenizer
