-- For `luarocks make`, in a clone or an unpacked tarball. docs/install.md lists the libraries that it needs.
rockspec_format = "3.0"
package = "moonfuse"
version = "dev-1"

-- The format demands one, though `luarocks make` fetches nothing.
source = { url = "git+file://." }

description = {
  summary = "Tensors whose expressions run as fused, compiled kernels on a CPU or a CUDA GPU",
  detailed = "The module, which needs LuaJIT, and the moonfuse command.",
  license = "MIT",
}

supported_platforms = { "linux" }

-- Not "luajit", since LuaRocks is usually set up for Lua 5.1, whose tree LuaJIT shares.
dependencies = { "lua == 5.1" }

-- LuaRocks moves bin/ and lib/ into its tree. The library, which the command finds by its path, stays in the rock.
build = {
  type = "command",
  build_command = [[
    { test -f configure || autoreconf --install; } && mkdir -p build/rock && cd build/rock &&
    ../../configure --prefix='$(PREFIX)/c' --bindir='$(BINDIR)' --docdir='$(DOCDIR)' CFLAGS='$(CFLAGS)' &&
    make -j"`nproc`"]],
  install_command = "make -C build/rock install",
  install = { lib = { "build/rock/lua/moonfuse.so" } },
  copy_directories = {},
}
