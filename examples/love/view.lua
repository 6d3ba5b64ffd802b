-- Draws the game. Sparks add their light to a floating-point canvas that fades, which leaves trails.
local sparks = require "sparks"

local graphics = love.graphics
local WIDTH, HEIGHT = sparks.WIDTH, sparks.HEIGHT
local TRAIL_SECONDS = 0.09

local VERTEX_FORMAT = { { "VertexPosition", "float", 2 }, { "SpeedAndLife", "float", 2 } }

local SPARK_SHADER = [[
varying vec3 light;
#ifdef VERTEX
attribute vec2 SpeedAndLife;
vec4 position(mat4 transform, vec4 place) {
  float speed = SpeedAndLife.x;
  light = mix(vec3(0.02, 0.4, 1.0), vec3(0.3, 0.06, 1.0), smoothstep(110.0, 210.0, speed));
  light = mix(light, vec3(1.0, 0.07, 0.2), smoothstep(210.0, 280.0, speed));
  light = mix(light, vec3(1.8, 0.6, 0.06), smoothstep(270.0, 350.0, speed));
  light *= smoothstep(0.0, 1.5, SpeedAndLife.y);
  return transform * place;
}
#else
vec4 effect(vec4 colour, Image image, vec2 uv, vec2 pixel) { return vec4(light * colour.a, 1.0); }
#endif
]]

-- A Gaussian blur, drawn at an eighth of the size from the matching mipmap.
local GLOW_SHADER = [[
#pragma language glsl3
vec4 effect(vec4 colour, Image image, vec2 uv, vec2 pixel) {
  vec2 texel = 1.0 / vec2(textureSize(image, 3));
  vec3 sum = vec3(0.0);
  for (int y = -4; y <= 4; y++)
    for (int x = -4; x <= 4; x++)
      sum += exp(-0.25 * float(x * x + y * y)) * textureLod(image, uv + 1.5 * vec2(x, y) * texel, 3.0).rgb;
  return vec4(sum / 12.5, 1.0);
}
]]

-- An exposure curve, which turns the brightest light white.
local FILM_SHADER = [[
uniform Image glow;
vec4 effect(vec4 colour, Image image, vec2 uv, vec2 pixel) {
  vec3 light = Texel(image, uv).rgb + 0.25 * Texel(glow, uv).rgb + vec3(0.0004, 0.0006, 0.003);
  return vec4(sqrt(1.0 - exp(-light)), 1.0);
}
]]

local view = {}

local mesh, vertices, canvas, glow, spark_shader, glow_shader, film_shader, small, large

--- Returns where the vertices of the live sparks go.
---@param capacity integer
---@return ffi.cdata*
function view.load(capacity)
  mesh = graphics.newMesh(VERTEX_FORMAT, capacity, "points", "stream")
  vertices = love.data.newByteData(capacity * sparks.VERTEX_BYTES)
  canvas = graphics.newCanvas(WIDTH, HEIGHT, { format = "rgba16f", mipmaps = "auto" })
  canvas:setMipmapFilter("linear")
  glow = graphics.newCanvas(WIDTH / 8, HEIGHT / 8, { format = "rgba16f" })
  spark_shader, glow_shader = graphics.newShader(SPARK_SHADER), graphics.newShader(GLOW_SHADER)
  film_shader = graphics.newShader(FILM_SHADER)
  film_shader:send("glow", glow)
  small, large = graphics.newFont(16), graphics.newFont(30)
  return vertices:getFFIPointer()
end

--- The field's scale and corner in the window.
local function placement()
  local width, height = graphics.getDimensions()
  local scale = math.min(width / WIDTH, height / HEIGHT)
  return scale, (width - scale * WIDTH) / 2, (height - scale * HEIGHT) / 2
end

--- Where the mouse is in the field.
---@return number x, number y
function view.mouse()
  local scale, left, top = placement()
  return (love.mouse.getX() - left) / scale, (love.mouse.getY() - top) / scale
end

local function add_light(count, dt)
  local fade = 1 - math.exp(-dt / TRAIL_SECONDS)
  graphics.setCanvas(canvas)
  graphics.setColor(0, 0, 0, fade)
  graphics.rectangle("fill", 0, 0, WIDTH, HEIGHT)
  if count > 0 then
    mesh:setVertices(vertices, 1, count)
    mesh:setDrawRange(1, count)
    graphics.setShader(spark_shader)
    graphics.setBlendMode("add", "premultiplied")
    graphics.setColor(1, 1, 1, 0.55 * fade)
    graphics.draw(mesh)
    graphics.setBlendMode("alpha")
  end
  graphics.setCanvas(glow)
  graphics.setShader(glow_shader)
  graphics.draw(canvas, 0, 0, 0, 1 / 8)
  graphics.setCanvas()
end

local function draw_circles(game)
  local gate, void = game.scene.gate, game.scene.void
  graphics.setColor(0, 0, 0)
  graphics.circle("fill", void.x, void.y, void.radius)
  graphics.setLineWidth(2)
  graphics.setColor(1, 0.3, 0.3, 0.9)
  graphics.circle("line", void.x, void.y, void.radius)
  if gate.radius == 0 then return end
  graphics.setColor(0.4, 1, 0.8, 0.6)
  graphics.circle("line", gate.x, gate.y, gate.radius)
  graphics.setLineWidth(7)
  graphics.setColor(0.4, 1, 0.8)
  graphics.arc("line", "open", gate.x, gate.y, gate.radius - 4, -math.pi / 2, (2 * game:progress() - 0.5) * math.pi, 64)
end

local function write(font, text, y, alignment)
  graphics.setFont(font)
  graphics.setColor(0, 0, 0, 0.7)
  graphics.printf(text, 25, y + 1, WIDTH - 48, alignment)
  graphics.setColor(1, 1, 1, 0.9)
  graphics.printf(text, 24, y, WIDTH - 48, alignment)
end

---@param game sparks.Game
---@param labels { score: string, clock: string, status: string }
function view.draw(game, labels)
  add_light(game.pool.count, game.scene.dt)
  local scale, left, top = placement()
  graphics.translate(left, top)
  graphics.scale(scale)
  graphics.setShader(film_shader)
  graphics.setColor(1, 1, 1)
  graphics.draw(canvas)
  graphics.setShader()
  draw_circles(game)
  write(large, labels.score, 16, "left")
  write(large, labels.clock, 16, "right")
  write(small, labels.status, HEIGHT - 36, "left")
  write(small, "Lead the sparks into the green gate. Left button pulls, right scatters.", HEIGHT - 36, "right")
  if game.seconds == 0 then write(large, "Time is up. Space plays again.", HEIGHT / 2 - 18, "center") end
end

return view
