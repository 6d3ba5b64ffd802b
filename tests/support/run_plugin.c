/* Loads a plugin whose libraries stay hidden from the rest of the process, runs its `main`, and unloads it.
 * It does so twice.
 *
 * usage: run_plugin PLUGIN ARGUMENT... */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int status = 0;
  for (int round = 0; round < 2 && status == 0; round++) {
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
      fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
    int (*plugin_main)(int, char **) = (int (*)(int, char **))dlsym(plugin, "main");
    status = plugin_main(argc - 1, argv + 1);
    dlclose(plugin);
  }
  return status;
}
