local mf = require "moonfuse"
local shell = require "support.shell"

describe("moonfuse --info", function()
  local folder

  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  --- The text of each row, by its name.
  local function info(environment, ...)
    local command = shell.moonfuse("--info", ...)
    local result = shell.run(("cd %s && env %s %s"):format(shell.quote(folder), environment, command))
    assert.same({ 0, "" }, { result.status, result.stderr })
    local rows = {}
    for name, text in result.stdout:gmatch("\n  (%S+) +([^\n]*)") do rows[name] = text end
    return rows
  end

  it("shows the devices, libraries and cache in use", function()
    local rows = info("MOONFUSE_THREADS=3")
    assert.matches(", 3 threads$", rows.cpu)
    assert.equal(mf.device(), rows.default)
    assert.matches("^/.*libopenblas", rows.OpenBLAS)
    assert.matches("^/.*libfftw3", rows.FFTW)
    assert.matches("^/.*libzip", rows.libzip)
    assert.equal(shell.run("realpath " .. shell.quote(mf.config().cache_dir)).stdout, rows.cache .. "\n")
    local has_gpu = #mf.devices() > 1
    assert.matches(has_gpu and "sm_%d+" or "^missing: .", rows["cuda:0"])
    for _, name in ipairs { "driver", "NVRTC", "cuBLAS", "cuFFT" } do
      assert.matches(has_gpu and "^/.*%.so" or "^not tried", rows[name])
    end
    assert(rows.cuDNN:find(has_gpu and "^/.*libcudnn" or "^not tried") or rows.cuDNN:find("^missing: ."), rows.cuDNN)
  end)

  -- The rest does not depend on the device, and CUDA is slow to start.
  if mf.device() ~= "cpu" then return end

  it("says why the compiler is missing, or does not work", function()
    assert.matches("^/.*cc$", info("").compiler)
    assert.matches("^missing: none of cc, gcc and clang is on PATH", info("-u MOONFUSE_CC PATH=/absent").compiler)
    assert.matches("^missing: MOONFUSE_CC is absent%-cc", info("MOONFUSE_CC=absent-cc").compiler)
    assert.matches("^/.*false does not work: ", info("MOONFUSE_CC=false").compiler)
  end)

  it("says why there is no cache", function()
    local unset = "-u MOONFUSE_CACHE_DIR -u XDG_CACHE_HOME "
    assert.matches("^missing: .*neither XDG_CACHE_HOME nor HOME", info(unset .. "-u HOME").cache)
    assert.matches("^missing: cannot create /dev/null/.cache/moonfuse", info(unset .. "HOME=/dev/null").cache)
    shell.run("mkdir -m 777 " .. shell.quote(folder .. "/open"))
    local rows = info("MOONFUSE_CACHE_DIR=open")
    assert.matches("^missing: .*other users can write", rows.cache)
    assert.equal(rows.cache, rows.cpu)
  end)

  it("says why a library or the chosen device is missing", function()
    shell.write(folder .. "/libfftw3.so.3", "damaged")
    local rows = info("LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH", "--device", "gpu")
    assert.matches("^missing: cannot load FFTW .*libfftw3.so.3", rows.FFTW)
    assert.matches('^missing: device must be .*"cuda:N"', rows.default)
  end)
end)
