/* A file that is open for loading. Nothing that it says about itself is trusted. */
#ifndef MF_IO_FILE_H
#define MF_IO_FILE_H

#include "core/list.h"
#include "ops/call.h"

/* One tensor in a file. A picture has only its dtype until it is decoded. */
typedef struct mf_entry {
  char *name; /* owned; NULL in a format without names */
  mf_dtype dtype;
  int ndim;
  int64_t shape[MF_MAX_RANK];
  int64_t offset, bytes; /* of its elements */
  uint64_t place;        /* in the directory of an archive */
  bool is_big_endian, is_column_major;
} mf_entry;

/* It owns the strings. */
typedef MF_LIST(char *) mf_names;
void mf_names_clear(mf_names *names);

struct mf_file {
  const struct mf_format *format;
  char *path;
  int descriptor;
  int64_t bytes;
  MF_LIST(mf_entry) entries;
  struct mf_zip *zip; /* of an .npz file */
  mf_names columns;   /* of the table that was last read from it */
  /* If these are set, it stands for a member of an archive, whose bytes can be fetched only in order. */
  const char *member;
  bool (*fetch)(const mf_file *file, int64_t offset, void *data, size_t bytes, mf_error *error);
};

/* NULL is ignored. */
void mf_zip_release(struct mf_zip *zip);

/* Copies the entry, and `name`, which may be NULL. */
bool mf_file_add(mf_file *file, const char *name, const mf_entry *entry, mf_error *error);
/* Sets entry->bytes from its shape and dtype. */
bool mf_file_measure(const mf_file *file, mf_entry *entry, mf_error *error);
/* MF_FORMAT_ERROR unless the file has `bytes` bytes at `offset`. `what` names them. */
bool mf_file_check_range(const mf_file *file, int64_t offset, uint64_t bytes, const char *what,
                         mf_error *error);
bool mf_file_fetch(const mf_file *file, int64_t offset, void *data, size_t bytes, mf_error *error);
/* A header of at most `limit` bytes, followed by a zero byte, to be freed. */
char *mf_file_fetch_header(const mf_file *file, int64_t offset, uint64_t bytes, size_t limit,
                           mf_error *error);

/* Other libraries blame the file for what the system did. After one has failed, with errno cleared before the
 * call, this says whether that was so, and if so fills the error. `doing` completes "cannot ...". */
bool mf_blames_system(const char *doing, const char *path, mf_error *error);

/* The file is not valid: MF_FORMAT_ERROR. */
void mf_file_report(const mf_file *file, mf_error *error, const char *reason, ...)
    __attribute__((format(printf, 3, 4)));
#define MF_MALFORMED(...) (mf_file_report(__VA_ARGS__), mf_failed())
/* It is valid, and has something that no tensor can hold: MF_UNSUPPORTED. */
bool mf_file_unsupported(const mf_file *file, const char *reason, mf_error *error);
/* MF_LIMIT_EXCEEDED if `actual` is above `limit`. */
bool mf_file_check_limit(const mf_file *file, const char *what, int64_t actual, int64_t limit,
                         mf_error *error);

#endif
