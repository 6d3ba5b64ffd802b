/* Loading the images that the stand-in NVRTC makes, and finding their kernels. */
#include "image.h"
#include "kernel.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

/* The loader takes a name that it has seen for the same library, so each has a serial number. */
static void *open_object(const char *object, size_t bytes) {
  static unsigned long serial;
  char stem[32], path[PATH_MAX];
  snprintf(stem, sizeof stem, "module%lu", ++serial);
  int file = sim_create_temporary(path, stem);
  if (file < 0 || write(file, object, bytes) != (ssize_t)bytes) sim_die("cannot write a temporary file: %m");
  close(file);
  /* Its checks must reach access.c even where a real sanitizer has their names, and refuses this to dlopen.
   */
  void *library = dlmopen(LM_ID_BASE, path, RTLD_NOW | RTLD_DEEPBIND);
  unlink(path);
  return library;
}

static void measure_segments(CUmodule module, const char *object) {
  struct link_map *map;
  dlinfo(module->library, RTLD_DI_LINKMAP, &map);
  Elf64_Ehdr header;
  memcpy(&header, object, sizeof header);
  for (int i = 0; i < header.e_phnum; i++) {
    Elf64_Phdr segment;
    memcpy(&segment, object + header.e_phoff + i * sizeof segment, sizeof segment);
    if (segment.p_type == PT_TLS) module->shared_bytes = segment.p_memsz;
    if (segment.p_type != PT_LOAD) continue;
    module->constants = (sim_span){map->l_addr, segment.p_vaddr + segment.p_memsz};
    if (segment.p_flags & PF_W)
      module->variables = (sim_span){map->l_addr + segment.p_vaddr, segment.p_memsz};
  }
}

sim_span sim_static_shared(CUmodule module) {
  /* The x86-64 ABI's way to a module's thread-local storage, which also allocates it. */
  extern void *find_thread_local(size_t module_and_offset[2]) __asm__("__tls_get_addr");
  size_t place[2] = {0, 0};
  if (module->shared_bytes == 0) return (sim_span){0, 0};
  dlinfo(module->library, RTLD_DI_TLS_MODID, &place[0]);
  return (sim_span){(uintptr_t)find_thread_local(place), module->shared_bytes};
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  sim_image header;
  if (strncmp(image, SIM_IMAGE_MAGIC, sizeof header.magic) != 0)
    return REFUSE(INVALID_IMAGE, "the image is not from the simulator's NVRTC");
  memcpy(&header, image, sizeof header);
  if (header.fingerprint != sim_fingerprint())
    return REFUSE(INVALID_IMAGE, "the image is from another version of the simulator");
  if (header.architecture != SIM_ARCHITECTURE)
    return REFUSE(NO_BINARY_FOR_GPU, "the image is for sm_%d", (int)header.architecture);
  const char *object = (const char *)image + sizeof header;
  void *library = open_object(object, header.object_bytes);
  if (!library) return REFUSE(INVALID_IMAGE, "%s", dlerror());
  *module = sim_new(sizeof **module);
  **module = (struct CUmod_st){.context = call.context, .library = library};
  measure_segments(*module, object);
  sim_count(call.context, "module", 1);
  return CUDA_SUCCESS;
}

#define MODULE_CALL(module)                                                 \
  DRIVER_CALL(SIM_NEEDS_CONTEXT);                                           \
  if (!(module) || !(module)->library || (module)->context != call.context) \
  return REFUSE(INVALID_HANDLE, "the module is not loaded in the current context")

CUresult cuModuleUnload(CUmodule hmod) {
  MODULE_CALL(hmod);
  dlclose(hmod->library);
  hmod->library = NULL;
  sim_count(call.context, "module", -1);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  MODULE_CALL(hmod);
  char symbol[1024];
  snprintf(symbol, sizeof symbol, "cudasim_entry_%s", name);
  const cudasim_entry *entry = dlsym(hmod->library, symbol);
  if (!entry) return REFUSE(NOT_FOUND, "there is no extern \"C\" kernel named %s", name);
  CUfunction function = hmod->functions;
  while (function && function->entry != entry) function = function->next;
  if (!function) {
    size_t room =
        hmod->shared_bytes < SIM_DEFAULT_SHARED_BYTES ? SIM_DEFAULT_SHARED_BYTES - hmod->shared_bytes : 0;
    function = sim_new(sizeof *function + strlen(name) + 1);
    *function = (struct CUfunc_st){hmod, entry, hmod->functions, room};
    memcpy(function->name, name, strlen(name) + 1);
    hmod->functions = function;
  }
  *hfunc = function;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
  MODULE_CALL(hfunc ? hfunc->module : NULL);
  unsigned bound = hfunc->entry->max_threads;
  switch (attrib) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *pi = bound ? (int)bound : SIM_MAX_THREADS; break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *pi = (int)hfunc->module->shared_bytes; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *pi = (int)hfunc->max_dynamic_bytes; break;
  default: return REFUSE(INVALID_VALUE, "attribute %d is not simulated", (int)attrib);
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  MODULE_CALL(hfunc ? hfunc->module : NULL);
  if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return REFUSE(INVALID_VALUE, "attribute %d is not simulated", (int)attrib);
  if (value < 0 || (size_t)value + hfunc->module->shared_bytes > SIM_MAX_SHARED_BYTES)
    return REFUSE(INVALID_VALUE, "a block has at most %d bytes of shared memory", SIM_MAX_SHARED_BYTES);
  hfunc->max_dynamic_bytes = (size_t)value;
  return CUDA_SUCCESS;
}
