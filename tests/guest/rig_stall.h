/* SPDX-License-Identifier: MIT */
/* Keeping a call inside the kernel, with all its locks, by a buffer whose page does not come. */
#ifndef RIG_STALL_H
#define RIG_STALL_H

#include "rig.h"

/* Runs @call in a thread, and returns once that is stuck on the page that it was given. */
void start_stall(void *(*call)(void *page));
/* Fills the page with 'x', and waits for the thread to end. */
void end_stall(void);

#endif
