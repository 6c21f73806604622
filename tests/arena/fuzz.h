/* SPDX-License-Identifier: MIT */
#ifndef ARENA_TESTS_FUZZ_H
#define ARENA_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* Damages an arena as @input says and then uses it in every way. Aborts on a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

#endif
