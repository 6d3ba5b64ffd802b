/* What a binding must know to draw in a terminal. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "moonfuse.h"

bool mf_terminal_size(int descriptor, int *columns, int *rows) {
  struct winsize size = {0};
  if (!isatty(descriptor)) return false;
  (void)ioctl(descriptor, TIOCGWINSZ, &size);
  if (columns) *columns = size.ws_col;
  if (rows) *rows = size.ws_row;
  return true;
}
