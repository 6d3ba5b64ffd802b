#include "core/attachment.h"

#include "core/context.h"

void mf_attach(mf_context *context, mf_attachment *attachment, mf_attachment_release *release) {
  *attachment = (mf_attachment){release, NULL, context->attachments, NULL};
  if (context->attachments) context->attachments->newer = attachment;
  context->attachments = attachment;
}

void mf_trim_attachments(mf_context *context) {
  for (mf_attachment *attachment = context->attachments; attachment; attachment = attachment->older)
    if (attachment->trim) attachment->trim(attachment);
}

void mf_detach(mf_context *context, mf_attachment *attachment) {
  mf_attachment_release *release = attachment->release;
  if (!release) return;
  *(attachment->newer ? &attachment->newer->older : &context->attachments) = attachment->older;
  if (attachment->older) attachment->older->newer = attachment->newer;
  *attachment = (mf_attachment){NULL, NULL, NULL, NULL};
  release(context, attachment);
}
