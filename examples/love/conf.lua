function love.conf(t)
  t.version = "11.3"
  t.window.title = "Sparks"
  t.window.width, t.window.height, t.window.resizable = 1280, 720, true
  t.modules.audio, t.modules.sound, t.modules.physics, t.modules.joystick = false, false, false, false
end
