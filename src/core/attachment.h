/* Objects that own something on a context's device, and must give it up when the context closes. */
#ifndef MF_CORE_ATTACHMENT_H
#define MF_CORE_ATTACHMENT_H

#include "moonfuse.h"

typedef struct mf_attachment mf_attachment;

/* Gives up what the object owns on the device, whose back end is still open. It may detach other objects. */
typedef void mf_attachment_release(mf_context *context, mf_attachment *attachment);

/* A member of its object. A zeroed one is detached. It holds no reference to the context. */
struct mf_attachment {
  mf_attachment_release *release; /* NULL while detached */
  mf_attachment *newer, *older;
  void (*trim)(mf_attachment *attachment); /* gives back memory that it can do without; set after attaching */
};

/* The object of `type` whose `member` the attachment is. */
#define MF_OWNER(attachment, type, member) ((type *)(void *)((char *)(attachment)-offsetof(type, member)))

/* `release` will run once: in mf_detach, or when the context closes, which takes the newest first. */
void mf_attach(mf_context *context, mf_attachment *attachment, mf_attachment_release *release);
/* Runs the release function, unless it has run. */
void mf_detach(mf_context *context, mf_attachment *attachment);
/* Asks every object for the memory that it can do without. */
void mf_trim_attachments(mf_context *context);

#endif
