/* SPDX-License-Identifier: MIT */
#ifndef DARENA_BLANK_H
#define DARENA_BLANK_H

#include "arena.h"

/* Whether all is zero after the superblock. False as soon as a rival has formatted the memory. */
bool darena__is_blank(const darena_t *arena);

#endif
