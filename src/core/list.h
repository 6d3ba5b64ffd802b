/* Growable arrays. A zeroed list is empty, and its owner frees `items`. */
#ifndef MF_CORE_LIST_H
#define MF_CORE_LIST_H

#include "moonfuse.h"

#define MF_LIST(type)       \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

/* Makes room for `extra` more items, which may move those already there. False when memory runs out. */
#define MF_LIST_RESERVE(list, extra, error)                                                                 \
  ((list).count + (extra) <= (list).capacity ||                                                             \
   mf_list_grow(&(list).items, &(list).capacity, (list).count + (extra), sizeof(__typeof__(*(list).items)), \
                error))

/* `items` is the address of the list's pointer. */
bool mf_list_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes, mf_error *error);

#endif
