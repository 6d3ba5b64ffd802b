/* A private, temporary folder for one run of the C compiler. */
#ifndef MF_CPU_WORKSHOP_H
#define MF_CPU_WORKSHOP_H

#include "codegen/cache_folder.h"

enum { MF_WORKSHOP_PATH_BYTES = MF_PATH_BYTES + 64 };

typedef struct mf_workshop {
  char folder[MF_PATH_BYTES];
  char source[MF_WORKSHOP_PATH_BYTES], object[MF_WORKSHOP_PATH_BYTES], log[MF_WORKSHOP_PATH_BYTES];
} mf_workshop;

/* Makes one that holds `source`, in the first of TMPDIR, /tmp and `last_resort` that has room. That may be
 * NULL. The object is called after `name`. */
bool mf_workshop_open(mf_workshop *shop, const char *last_resort, const char *name, const char *source,
                      mf_error *error);
/* Removes it, with whatever the compiler left there. */
void mf_workshop_close(const mf_workshop *shop);
/* Removes those beside it that killed processes of this user left behind. */
void mf_remove_abandoned_workshops(const mf_workshop *shop);

#endif
