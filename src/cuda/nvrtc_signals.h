/* NVRTC's first compilation replaces the handlers of a few signals with its own, and puts the host's back
 * with signal(), which loses their flags and masks. These calls go around each compilation, and undo that. */
#ifndef MF_CUDA_NVRTC_SIGNALS_H
#define MF_CUDA_NVRTC_SIGNALS_H

void mf_remember_signal_actions(void);
void mf_repair_signal_actions(void);

#endif
