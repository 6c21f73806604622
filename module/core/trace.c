// SPDX-License-Identifier: GPL-2.0-only
/* The one place where the tracepoints are defined. sparse cannot read their expansion. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "core/trace.h"
#endif
