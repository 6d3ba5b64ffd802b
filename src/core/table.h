/* A hash table from byte strings to pointers, which remembers the order of use so that caches can be
 * bounded. A zeroed table is empty. */
#ifndef MF_CORE_TABLE_H
#define MF_CORE_TABLE_H

#include "moonfuse.h"

typedef struct mf_table {
  struct mf_table_entry **buckets, *newest, *oldest;
  size_t bucket_count, count;
} mf_table;

/* The value, now the most recently used, or NULL. */
void *mf_table_find(mf_table *table, const void *key, size_t bytes);
/* Copies the key, which must be absent. */
bool mf_table_insert(mf_table *table, const void *key, size_t bytes, void *value, mf_error *error);
/* Removes the least recently used value and returns it. An empty table frees its memory and gives NULL. */
void *mf_table_evict(mf_table *table);

#endif
