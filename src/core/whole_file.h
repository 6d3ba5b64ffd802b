/* Reading and writing all of something, through signals and short transfers. */
#ifndef MF_CORE_WHOLE_FILE_H
#define MF_CORE_WHOLE_FILE_H

#include <stddef.h>

/* Returns 0 or an errno. */
int mf_write_fully(int file, const void *data, size_t bytes);
/* The contents of a regular file that is newly open, to be freed. NULL, with errno set, on failure or if it
 * has more than `most` bytes. */
void *mf_read_whole(int file, size_t most, size_t *bytes);

#endif
