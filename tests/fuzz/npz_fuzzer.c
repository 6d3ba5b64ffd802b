/* An input is a .npz file. */
#include "files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return fuzz_arrays(".npz", data, size); }
