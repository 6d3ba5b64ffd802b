/* A file that appears whole or not at all. */
#ifndef MF_IO_ATOMIC_FILE_H
#define MF_IO_ATOMIC_FILE_H

#include "moonfuse.h"

#include <limits.h>

typedef struct mf_atomic_file {
  const char *path;         /* as the caller gave it; borrowed */
  char target[PATH_MAX];    /* where a symbolic link at `path` leads, else `path` */
  char temporary[PATH_MAX]; /* beside the target */
  int descriptor;
  bool replaces; /* there is an old file */
  /* If set, this stands for a member of an archive, and takes whatever is written. */
  bool (*divert)(struct mf_atomic_file *file, const void *data, size_t bytes, mf_error *error);
} mf_atomic_file;

/* A file that opened goes to either mf_atomic_commit or mf_atomic_discard. */
bool mf_atomic_open(mf_atomic_file *file, const char *path, mf_error *error);
bool mf_atomic_write(mf_atomic_file *file, const void *data, size_t bytes, mf_error *error);
/* Puts the file in place, with the permissions of the one that it replaces. On failure it discards. */
bool mf_atomic_commit(mf_atomic_file *file, mf_error *error);
void mf_atomic_discard(mf_atomic_file *file);

#endif
