#include "core/whole_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int mf_write_fully(int file, const void *data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t count = write(file, (const char *)data + done, bytes - done);
    if (count > 0)
      done += (size_t)count;
    else if (count == 0 || errno != EINTR)
      return count == 0 ? ENOSPC : errno;
  }
  return 0;
}

static int read_fully(int file, char *data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t count = read(file, data + done, bytes - done);
    if (count > 0)
      done += (size_t)count;
    else if (count == 0 || errno != EINTR)
      return count == 0 ? EIO : errno;
  }
  return 0;
}

void *mf_read_whole(int file, size_t most, size_t *bytes) {
  struct stat status;
  if (fstat(file, &status) != 0) return NULL;
  *bytes = (size_t)status.st_size;
  if (!S_ISREG(status.st_mode) || *bytes > most) {
    errno = S_ISREG(status.st_mode) ? EFBIG : ENOTSUP;
    return NULL;
  }
  char *data = malloc(*bytes + 1);
  int number = data ? read_fully(file, data, *bytes) : ENOMEM;
  if (number == 0) return data;
  free(data);
  errno = number;
  return NULL;
}
