/* An input is a .safetensors file. */
#include "files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return fuzz_arrays(".safetensors", data, size);
}
