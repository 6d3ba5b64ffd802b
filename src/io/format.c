#include "io/format.h"

#include <string.h>
#include <strings.h>

static const struct {
  const char *extension;
  const mf_format *format;
} extensions[] = {{".npy", &mf_npy_format},
                  {".npz", &mf_npz_format},
                  {".csv", &mf_csv_format},
                  {".tsv", &mf_tsv_format},
                  {".safetensors", &mf_safetensors_format},
                  {".png", &mf_png_format},
                  {".jpg", &mf_jpeg_format},
                  {".jpeg", &mf_jpeg_format}};

const mf_format *mf_find_format(const char *path, bool to_save, mf_error *error) {
  const char *extension = path ? strrchr(path, '.') : NULL;
  for (size_t i = 0; extension && i < sizeof extensions / sizeof *extensions; i++)
    if (strcasecmp(extension, extensions[i].extension) == 0 && (!to_save || extensions[i].format->write))
      return extensions[i].format;
  mf_fail_text(error, "path", path ? path : "NULL",
               to_save ? "a name that ends in .npy, .npz, .safetensors, .csv, .tsv or .png"
                       : "a name that ends in .npy, .npz, .safetensors, .csv, .tsv, .png, .jpg or .jpeg");
  return NULL;
}

bool mf_path_is_csv(const char *path) {
  const mf_format *format = mf_find_format(path, false, NULL);
  return format == &mf_csv_format || format == &mf_tsv_format;
}

bool mf_check_csv_path(const char *path, mf_error *error) {
  return mf_path_is_csv(path) ||
         mf_fail_text(error, "path", path ? path : "NULL", "a name that ends in .csv or .tsv");
}
