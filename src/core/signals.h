/* Keeping the host's signals and ours apart. Each macro holds on this thread, until the end of its scope. */
#ifndef MF_CORE_SIGNALS_H
#define MF_CORE_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Blocks every signal but those of a faulting instruction. A thread that starts meanwhile keeps that mask, so
 * the host's signals go to the host's threads. */
#define MF_WITH_SIGNALS_HELD() \
  __attribute__((cleanup(mf_release_signals), unused)) const sigset_t host_signals = mf_hold_signals()
sigset_t mf_hold_signals(void);
void mf_release_signals(const sigset_t *host);

typedef struct mf_file_limit_hold {
  sigset_t host;
  bool was_pending;
} mf_file_limit_hold;

/* A write past RLIMIT_FSIZE gives only EFBIG, and not the SIGXFSZ that would end the process. */
#define MF_WITH_FILE_LIMIT_AS_ERROR()                                                               \
  __attribute__((cleanup(mf_drop_file_limit_signal), unused)) const mf_file_limit_hold file_limit = \
      mf_hold_file_limit_signal()
mf_file_limit_hold mf_hold_file_limit_signal(void);
void mf_drop_file_limit_signal(const mf_file_limit_hold *hold);

#endif
