/* An input is a .npy file. */
#include "files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return fuzz_arrays(".npy", data, size); }
