#include "cli/history.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *absolute_path_in(const char *variable) {
  const char *path = getenv(variable);
  return path && path[0] == '/' ? path : NULL;
}

static void make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
}

char *cli_history_locate(void) {
  const char *chosen = getenv("MOONFUSE_HISTORY");
  if (chosen) return *chosen ? strdup(chosen) : NULL;
  const char *states = absolute_path_in("XDG_STATE_HOME"), *home = absolute_path_in("HOME");
  char *path = NULL;
  if (!states && !home) return NULL;
  if (asprintf(&path, "%s%s/moonfuse/history", states ? states : home, states ? "" : "/.local/state") < 0)
    return NULL;
  make_parents(path);
  return path;
}

/* Replaces the file by what is left to read of it. */
static void keep_rest(FILE *file, const char *path) {
  char *temporary = NULL;
  if (asprintf(&temporary, "%s.XXXXXX", path) < 0) return;
  int copy = mkostemp(temporary, O_CLOEXEC);
  if (copy >= 0) {
    char block[BUFSIZ];
    size_t bytes = fread(block, 1, sizeof block, file);
    while (bytes > 0 && write(copy, block, bytes) == (ssize_t)bytes)
      bytes = fread(block, 1, sizeof block, file);
    if (close(copy) != 0 || bytes > 0 || ferror(file) || rename(temporary, path) != 0) unlink(temporary);
  }
  free(temporary);
}

void cli_history_load(const char *path, void (*take)(void *user, const char *line), void *user) {
  struct stat status;
  FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
  if (!file) return;
  char *line = NULL;
  size_t room = 0;
  long count = 0;
  for (; getline(&line, &room, file) > 0; count++) {
    line[strcspn(line, "\n")] = '\0';
    take(user, line);
  }
  if (count > 2L * CLI_HISTORY_LINES && fseek(file, 0, SEEK_SET) == 0) {
    while (count > CLI_HISTORY_LINES && getline(&line, &room, file) > 0) count--;
    keep_rest(file, path);
  }
  free(line);
  fclose(file);
}

void cli_history_append(const char *path, const char *line) {
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  dprintf(file, "%s\n", line);
  close(file);
}
