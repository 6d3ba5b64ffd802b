/* Building CUDA source for the host. */
#ifndef CUDASIM_HOST_BUILD_H
#define CUDASIM_HOST_BUILD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* A kernel that was asked for by its C++ name. */
typedef struct sim_name {
  struct sim_name *next;
  const char *lowered; /* its symbol, once the real compiler has run */
  char expression[];
} sim_name;

typedef struct sim_build {
  const char *source;
  const char *ptx;            /* the real compiler's, which names the kernels and their bounds */
  const char *const *options; /* NVRTC's */
  int option_count;
  const sim_name *names;
} sim_build;

/* Writes the C++ that g++ compiles: the device headers, the source, and an entry for each kernel. */
void sim_translate(FILE *output, const sim_build *build);

/* An image, to be freed; or NULL, with the reason in `log`. It needs no lock. */
char *sim_build_image(const sim_build *build, size_t *bytes, FILE *log);

#endif
