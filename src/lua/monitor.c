/* Gives a host the monitor that a lua_State's contexts share. */
#include "lua/host_lua.h"
#include "moonfuse.h"

#include <string.h>

/* The binding keeps the bytes of the pointer in the registry, as a string. */
mf_monitor *mf_lua_monitor(lua_State *state) {
  if (!state || !lua_getfield) return NULL;
  void *monitor = NULL;
  size_t length = 0;
  lua_getfield(state, LUA_REGISTRYINDEX, "moonfuse.monitor");
  const char *bytes = lua_tolstring(state, -1, &length);
  if (bytes && length == sizeof monitor) memcpy(&monitor, bytes, length);
  lua_pop(state, 1);
  return mf_monitor_retain(monitor);
}
