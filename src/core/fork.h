/* A forked child has one thread, and every lock that the others held. So a fork waits for threads that are in
 * code with locks for the whole process: the dynamic loader, OpenBLAS and FFTW's planner. */
#ifndef MF_CORE_FORK_H
#define MF_CORE_FORK_H

#include "moonfuse.h"

/* The forking thread may hold a lock that one of them needs, so it gives up after this long. */
enum { MF_FORK_PATIENCE_SECONDS = 5 };

/* Around such code. They must not nest. */
void mf_delay_forks(void);
void mf_allow_forks(void);

/* Why that code must not run in this process, whose fork gave up waiting; or NULL. */
const char *mf_fork_damage(void);
/* The same as MF_DEVICE_LOST. */
bool mf_check_fork(mf_error *error);

#endif
