/* Opening libzip. */
#include <stdlib.h>

#include "io/npz.h"

mf_zip *mf_zip_create(mf_error *error) {
  mf_zip *zip = calloc(1, sizeof *zip);
  if (!zip) {
    mf_fail_host_memory(error, sizeof *zip);
    return NULL;
  }
#define SYMBOL(function) MF_SYMBOL(*zip, function)
  const mf_symbol symbols[] = {MF_LIBZIP_FUNCTIONS(SYMBOL){NULL, NULL}};
#undef SYMBOL
  /* Debian long numbered the same library 4. */
  mf_library library = {0};
  if (mf_library_try(&library, "libzip.so.5", symbols) || mf_library_try(&library, "libzip.so.4", symbols))
    return zip;
  mf_library_require(&library, "libzip, which .npz files need", "cpu", error);
  free(zip);
  return NULL;
}

void mf_zip_release(mf_zip *zip) {
  if (zip && zip->archive) zip->zip_discard(zip->archive);
  free(zip);
}
