/* SPDX-License-Identifier: MIT */
/*
 * The fuzzer's programs. Any bytes are a valid program: each byte of a call picks
 * from a list of what its argument might be, so most calls get past their checks.
 */
#ifndef FUZZ_H
#define FUZZ_H

#include "../fs/files.h"

#define SCRATCH (4 * MIB)

struct call {
	u8 kind;
	u8 picks[7];
};

/* The running call's next pick. */
u8 next_pick(void);
#define PICK(type, ...)                                 \
	({                                              \
		type const choices[] = { __VA_ARGS__ }; \
		choices[next_pick() % COUNT(choices)];  \
	})

/* A size or an offset: near an edge of a page, a slot, a huge page or a type. */
u64 pick_size(void);
/* SCRATCH bytes, with no mapping after them. */
extern u8 *scratch;
/* No heap or file of the running program has a lower id. */
extern u64 first_id;
/* Taken once: asking the library would use up an injected fault, and it would then reopen. */
extern int device_fd;
/* The process's descriptors, of all kinds. */
int pick_fd(void);
void keep_fd(int fd);
/* One of a few names on the two mounts. */
const char *pick_path(void);

/* Each family of calls says how many kinds it has, and makes one of them. */
extern const unsigned int ioctl_kinds, file_kinds, mount_kinds;
void call_ioctl(unsigned int kind);
void call_file(unsigned int kind);
void call_mount(unsigned int kind);

/* Some of call_file()'s kinds. They return as a system call does. */
long do_xattr(void);
long do_acl(void);
long do_flags(void);
long do_handle(void);

/*
 * Runs the calls, in as many processes as they ask for, traced through @kcov.
 * Then all that they made must go away.
 */
void run_program(const struct call *calls, size_t count, int kcov);

#endif
