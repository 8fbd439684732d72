/* A pool of threads for mote_options, where there is an operating system. Link mote::threads. */
#ifndef MOTE_THREADS_H_
#define MOTE_THREADS_H_

#include "mote/mote.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts helpers, so that up to `threads` threads share a run with the caller's counted, and sets `threads`,
   `parallel_for` and `pool` in the options. There are fewer if no more can start, and never over 32. A pool serves one
   run at a time. */
void mote_start_threads(mote_options* options, uint32_t threads);

/* Ends them, once no model that was loaded with these options will run again. */
void mote_stop_threads(mote_options* options);

#ifdef __cplusplus
}
#endif

#endif /* MOTE_THREADS_H_ */
