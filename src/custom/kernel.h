/* A custom kernel as its author wrote it. It never changes, and belongs to no context. */
#ifndef MF_CUSTOM_KERNEL_H
#define MF_CUSTOM_KERNEL_H

#include "core/backend.h"
#include "custom/signature.h"

enum { MF_DIGEST_BYTES = 40 };

struct mf_custom_kernel {
  char name[MF_CUSTOM_NAME_BYTES];
  char digest[MF_DIGEST_BYTES]; /* of all its text */
  char *header, *body, *cuda;   /* each may be NULL */
  mf_signature signature;
};

/* The source that a compiler is given, to be freed; or NULL. Its #line directives name the user's parts. */
char *mf_render_custom(const mf_custom_kernel *kernel, mf_target target, bool is_raw, mf_error *error);

enum { MF_ENTRY_BYTES = MF_CUSTOM_NAME_BYTES + 16 };
/* The symbol of the portable form. */
void mf_name_custom_entry(const mf_custom_kernel *kernel, char entry[MF_ENTRY_BYTES]);

/* MF_COMPILE_FAILED, with a compiler's log cut down to what concerns the user's text. Returns false. */
bool mf_fail_custom_compile(const mf_custom_kernel *kernel, bool is_raw, const char *log, mf_error *error);

#endif
