#include "core/list.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

bool mf_list_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes, mf_error *error) {
  if (needed > SIZE_MAX / 4 / item_bytes) return mf_fail_host_memory(error, SIZE_MAX / 4);
  size_t count = needed + needed / 2 + 8;
  void *memory;
  memcpy(&memory, items, sizeof memory);
  memory = realloc(memory, count * item_bytes);
  if (!memory) return mf_fail_host_memory(error, count * item_bytes);
  memcpy(items, &memory, sizeof memory);
  *capacity = count;
  return true;
}
