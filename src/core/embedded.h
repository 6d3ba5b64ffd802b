/* Text files that the build compiles into the library. */
#ifndef MF_CORE_EMBEDDED_H
#define MF_CORE_EMBEDDED_H

#include <string.h>

/* A list of them ends with a NULL name. */
typedef struct mf_embedded_file {
  const char *name;
  const char *text; /* also ends in a zero byte */
  size_t bytes;
} mf_embedded_file;

static inline const mf_embedded_file *mf_embedded_find(const mf_embedded_file *files, const char *name) {
  for (; files->name; files++)
    if (strcmp(files->name, name) == 0) return files;
  return NULL;
}

#endif
