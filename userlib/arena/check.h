/* SPDX-License-Identifier: MIT */
#ifndef DARENA_CHECK_H
#define DARENA_CHECK_H

#include "arena.h"

/* Verifies all the metadata but the hints. Needs the lock. */
bool darena__is_sound(const darena_t *arena);

#endif
