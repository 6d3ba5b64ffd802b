#include "core/table.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/error.h"

typedef struct mf_table_entry {
  struct mf_table_entry *next_in_bucket, *newer, *older;
  void *value;
  uint64_t hash;
  size_t bytes;
  unsigned char key[];
} entry;

static entry **bucket(const mf_table *table, uint64_t hash) {
  return &table->buckets[hash & (table->bucket_count - 1)];
}

static void unlink_from_order(mf_table *table, entry *item) {
  *(item->newer ? &item->newer->older : &table->newest) = item->older;
  *(item->older ? &item->older->newer : &table->oldest) = item->newer;
}

static void link_as_newest(mf_table *table, entry *item) {
  item->newer = NULL;
  item->older = table->newest;
  *(table->newest ? &table->newest->newer : &table->oldest) = item;
  table->newest = item;
}

static void link_into_bucket(mf_table *table, entry *item) {
  item->next_in_bucket = *bucket(table, item->hash);
  *bucket(table, item->hash) = item;
}

void *mf_table_find(mf_table *table, const void *key, size_t bytes) {
  if (table->count == 0) return NULL;
  uint64_t hash = XXH3_64bits(key, bytes);
  for (entry *item = *bucket(table, hash); item; item = item->next_in_bucket) {
    if (item->hash != hash || item->bytes != bytes || memcmp(item->key, key, bytes) != 0) continue;
    unlink_from_order(table, item);
    link_as_newest(table, item);
    return item->value;
  }
  return NULL;
}

static bool grow(mf_table *table, mf_error *error) {
  size_t count = table->bucket_count ? 2 * table->bucket_count : 64;
  entry **buckets = calloc(count, sizeof(entry *));
  if (!buckets) return mf_fail_host_memory(error, count * sizeof(entry *));
  free(table->buckets);
  table->buckets = buckets;
  table->bucket_count = count;
  for (entry *item = table->oldest; item; item = item->newer) link_into_bucket(table, item);
  return true;
}

bool mf_table_insert(mf_table *table, const void *key, size_t bytes, void *value, mf_error *error) {
  if (table->count == table->bucket_count && !grow(table, error)) return false;
  entry *item = malloc(sizeof *item + bytes);
  if (!item) return mf_fail_host_memory(error, sizeof *item + bytes);
  item->value = value;
  item->hash = XXH3_64bits(key, bytes);
  item->bytes = bytes;
  memcpy(item->key, key, bytes);
  link_into_bucket(table, item);
  link_as_newest(table, item);
  table->count++;
  return true;
}

void *mf_table_evict(mf_table *table) {
  entry *item = table->oldest;
  if (!item) {
    free(table->buckets);
    *table = (mf_table){0};
    return NULL;
  }
  entry **link = bucket(table, item->hash);
  while (*link != item) link = &(*link)->next_in_bucket;
  *link = item->next_in_bucket;
  unlink_from_order(table, item);
  table->count--;
  void *value = item->value;
  free(item);
  return value;
}
