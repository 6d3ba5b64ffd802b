-- Cuts UTF-8 text into the words that GPT-2 tokenizes one by one. Lua's patterns know nothing of Unicode, so this
-- uses PCRE2, which Debian and Ubuntu always have.
local ffi = require "ffi"

ffi.cdef [[
  void *pcre2_compile_8(const char *pattern, size_t length, uint32_t options, int *code, size_t *offset, void *context);
  void *pcre2_match_data_create_8(uint32_t pairs, void *context);
  void pcre2_code_free_8(void *regex);
  void pcre2_match_data_free_8(void *match);
  int pcre2_match_8(void *regex, const char *text, size_t length, size_t start, uint32_t options, void *match,
                    void *context);
  size_t *pcre2_get_ovector_pointer_8(void *match);
  int pcre2_get_error_message_8(int code, char *text, size_t room);
]]
local found, pcre = pcall(ffi.load, "libpcre2-8.so.0")
if not found then error("the tokenizer needs PCRE2 (libpcre2-8-0 in Debian): " .. pcre, 0) end

local UTF, NO_UTF_CHECK = 0x00080000, 0x40000000

-- A contraction; letters, digits or other signs, with one space before them; or white space, which leaves its last
-- space to the next word. Unicode's white space is spelt out, since PCRE2's \s also takes U+180E.
local PATTERN = ([['s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|[\s]+(?![^\s])|[\s]+]])
  :gsub([[\s]], [[\t-\r\x{85}\p{Z}]])

local regex = pcre.pcre2_compile_8(PATTERN, #PATTERN, UTF, ffi.new("int[1]"), ffi.new("size_t[1]"), nil)
local match = pcre.pcre2_match_data_create_8(1, nil)
assert(regex ~= nil and match ~= nil, "PCRE2 could not compile the tokenizer's pattern")

-- Not ffi.gc, whose finalizers a closing state runs only after it has unloaded the library.
local words = { finalizer = newproxy(true) }
getmetatable(words.finalizer).__gc = function()
  pcre.pcre2_match_data_free_8(match)
  pcre.pcre2_code_free_8(regex)
end

--- Every character is in exactly one of the words.
---@param text string
---@return string[]
function words.split(text)
  local list, done = {}, 0
  while done < #text do
    local status = pcre.pcre2_match_8(regex, text, #text, done, done > 0 and NO_UTF_CHECK or 0, match, nil)
    if status < 0 then
      local reason = ffi.new("char[200]")
      pcre.pcre2_get_error_message_8(status, reason, ffi.sizeof(reason))
      error("cannot tokenize the text: " .. ffi.string(reason), 0)
    end
    local last = tonumber(pcre.pcre2_get_ovector_pointer_8(match)[1])
    list[#list + 1], done = text:sub(done + 1, last), last
  end
  return list
end

return words
