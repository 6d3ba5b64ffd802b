-- A small font of pen strokes, so that a PNG's labels need no library and look the same everywhere.
--
-- A glyph is strokes between spaces, and a stroke is points of two hexadecimal digits: across, then up. Descenders
-- end at 0, the baseline is 3, small letters reach 9 and capitals c. A stroke that starts with ~ is a curve, which
-- its inner points pull on.
local font = {}

local LEFT_BOWL, RIGHT_BOWL, ARCH = "~574909034355", "~071959531305", "~07195956 5653"
local SMALL_O, CAPITAL_O, CAPITAL_P = "~060959530306", "~070c8c830307", "030c3c ~3c6c6737 3707"

local GLYPHS = {
  ["!"] = "0c06 0303", ['"'] = "0c0a 2c2a", ["#"] = "2c13 5c43 0969 0666", ["$"] = "~5a4b0b0857541405 3d32",
  ["%"] = "7c13 ~0a0c3c38080a ~555787835355", ["&"] = "~73191c4c4906034377", ["'"] = "0c0a", ["("] = "~2d0a0421",
  [")"] = "~0d2a2401", ["*"] = "2c28 0b49 094b", ["+"] = "0767 3a34", [","] = "1401", ["-"] = "0747", ["."] = "0303",
  ["/"] = "024d", [":"] = "0303 0808", [";"] = "1401 1818", ["<"] = "6a0764", ["="] = "0969 0666", [">"] = "0a6704",
  ["?"] = "~0b1c4c492826 2323", ["@"] = "~6729243465 ~696494979c0c0161", ["["] = "2d0d0121", ["\\"] = "0d42",
  ["]"] = "0d2d2101", ["^"] = "093c69", _ = "0161", ["`"] = "0d2b", ["{"] = "~3d1d1807 ~07161131", ["|"] = "0d01",
  ["}"] = "~0d2d2837 ~37262101", ["~"] = "~07284668",
  ["0"] = "~070c5c530307", ["1"] = "1a3c33 1353", ["2"] = "~0a1c5c5947 470353", ["3"] = "~0b1c5c5828 ~2858531304",
  ["4"] = "434c0555", ["5"] = "5c1c08 ~082959531304", ["6"] = "~5b4c0c07035356 ~56590906", ["7"] = "0c5c23",
  ["8"] = "~38080c5c5838 ~380803535838", ["9"] = "~041353585c0c09 ~09065659",
  A = "033c63 1555", B = "030c3c ~3c6c6838 0838 ~38686333 3303", C = "~7a6c0c036375", D = "030c3c ~3c7c7333 3303",
  E = "5c0c0353 0858", F = "5c0c03 0848", G = "~7a6c0c036374 747747", H = "030c 636c 0868", I = "030c",
  J = "3c35 ~35330304", K = "030c 6c06 2863", L = "0c0353", M = "030c448c83", N = "030c636c", O = CAPITAL_O,
  P = CAPITAL_P, Q = CAPITAL_O .. " 5582", R = CAPITAL_P .. " 3763", S = "~6b5c0c0867631304", T = "0c6c 3c33",
  U = "0c06 ~06036366 666c", V = "0c336c", W = "0c235b83ac", X = "0c63 036c", Y = "0c376c 3733", Z = "0c6c0363",
  a = "~08195957 5753 ~560603335355", b = "0c03 " .. RIGHT_BOWL, c = "~584909034354", d = "5c53 " .. LEFT_BOWL,
  e = "0656 ~565909034354", f = "~4c1c1a 1a13 0939", g = "5952 ~52501001 " .. LEFT_BOWL, h = "0c03 " .. ARCH,
  i = "0903 0c0c", j = "2c2c 2922 ~222000", k = "0c03 4905 2753", l = "0c03",
  m = "0903 ~07194947 4743 ~47598987 8783", n = "0903 " .. ARCH, o = SMALL_O, p = "0900 " .. RIGHT_BOWL,
  q = "5950 " .. LEFT_BOWL, r = "0903 ~071939", s = "~4839090745431304", t = "1b15 ~151333 0939",
  u = "0906 ~06034355 5953", v = "093369", w = "0923496389", x = "0953 0359", y = "0933 692000", z = "09590353",
  ["°"] = "~0a0c3c39090a", ["±"] = "0868 3b35 0363", ["×"] = "0954 0459", ["·"] = "0707", ["…"] = "0303 3333 6363",
  ["–"] = "0767", ["—"] = "0797", ["−"] = "0767", ["’"] = "1c0a", ["²"] = "~0c1d3d3b08 0838",
  ["³"] = "~0d3d3b1b ~1b3b3808", ["ß"] = "0309 ~090c5c4938 ~38676323", ["ø"] = SMALL_O .. " 0359",
  ["α"] = "~695333030949536363", ["β"] = "0009 ~090c5c5828 ~2858531305", ["γ"] = "093369 3330",
  ["δ"] = "~5c0c0a5853030738", ["ε"] = "~4809090626 ~2606030344", ["η"] = "0903 ~07195956 5650",
  ["θ"] = "~070c5c530307 0858", ["λ"] = "0c1c63 3803", ["μ"] = "0900 ~06034355 5953", ["π"] = "0969 1913 5953",
  ["ρ"] = "0006 " .. SMALL_O, ["σ"] = SMALL_O .. " 3979", ["τ"] = "0959 2925 ~252343", ["φ"] = "~060969630306 3c30",
  ["ω"] = "~1907034346 ~4643838779", ["Δ"] = "033c6303", ["Σ"] = "6c0c380363", ["Ω"] = "0323 ~23050c8c8563 6383",
}
GLYPHS["µ"] = GLYPHS["μ"]
local UNKNOWN = "030c5c5303"

-- A mark over a small letter, and then each letter with it and without it.
local ACCENTS = {
  ["2b4d"] = "áaéeíióoúuýyÁAÉEÍIÓOÚU", ["1d3b"] = "àaèeìiòoùuÀAÈE", ["1b3d5b"] = "âaêeîiôoûu",
  ["1b1b 4b4b"] = "äaëeïiöoüuÄAÖOÜU", ["~0b2d3a5c"] = "ãañnõoÑN", ["~1c1e4e4b1b1c"] = "åaÅA", ["334110"] = "çc",
}

local CHARACTER = "[^\128-\191][\128-\191]*"
local GAP, SPACE, CURVE_STEPS = 2.2, 4, 6

--- From the middle of each side of the polygon to the next, as in TrueType.
local function smooth(points)
  local curve = { points[1] }
  for i = 2, #points - 1 do
    local from, pull, to = curve[#curve], points[i], points[i + 1]
    if i < #points - 1 then to = { (pull[1] + to[1]) / 2, (pull[2] + to[2]) / 2 } end
    for step = 1, CURVE_STEPS do
      local t, point = step / CURVE_STEPS, {}
      for c = 1, 2 do point[c] = (1 - t) ^ 2 * from[c] + 2 * t * (1 - t) * pull[c] + t ^ 2 * to[c] end
      curve[#curve + 1] = point
    end
  end
  return curve
end

--- Adds segments, moved by `across` and `up`, and gives their width.
local function add_strokes(segments, strokes, across, up)
  local width = 0
  for stroke in strokes:gmatch("%S+") do
    local points = {}
    for x, y in stroke:gmatch("(%x)(%x)") do
      points[#points + 1] = { across + tonumber(x, 16), up + tonumber(y, 16) - 3 }
      width = math.max(width, tonumber(x, 16))
    end
    if stroke:find("^~") then points = smooth(points) end
    for i = 2, #points do
      segments[#segments + 1] = { points[i - 1][1], points[i - 1][2], points[i][1], points[i][2] }
    end
  end
  return width
end

local function add_character(segments, character, across)
  if character == " " then return SPACE - GAP end
  if GLYPHS[character] then return add_strokes(segments, GLYPHS[character], across, 0) end
  for mark, letters in pairs(ACCENTS) do
    local letter = #character > 1 and letters:match(character .. "(%a)")
    if letter then
      add_strokes(segments, mark, across, letter:find("%u") and 3 or 0)
      return add_strokes(segments, letter == "i" and "2923" or GLYPHS[letter], across, 0)
    end
  end
  return add_strokes(segments, UNKNOWN, across, 0)
end

font.CAPITAL_HEIGHT = 9

--- The segments {x1, y1, x2, y2} of a line of UTF-8, with y upwards from the baseline, and its width.
---@param text string
---@return number[][], number
function font.outline(text)
  local segments, across = {}, 0
  for character in text:gmatch(CHARACTER) do across = across + add_character(segments, character, across) + GAP end
  return segments, math.max(across - GAP, 0)
end

return font
