/* SPDX-License-Identifier: MIT */
/* Arrays. */
#ifndef DMEMCTL_ARRAY_H
#define DMEMCTL_ARRAY_H

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#endif
