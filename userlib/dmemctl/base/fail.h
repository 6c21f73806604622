/* SPDX-License-Identifier: MIT */
/* Errors. Pass any text that is not the program's own through quote() or escape(). */
#ifndef DMEMCTL_FAIL_H
#define DMEMCTL_FAIL_H

#include <dmemory.h>
#include <stdarg.h>

#define EXIT_LEAK 1
#define EXIT_TIMEOUT 1
#define EXIT_TROUBLE 2

/* If set, called before each message, so that it does not land on a screen about to vanish. */
extern void (*before_complaining)(void);

/* The command that runs, once it is known: fail_usage() points to its --help. */
extern const char *command_name;

/**
 * complain() - print a line on standard error
 * @format: as for printf(), so %m gives errno's text
 */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/**
 * vcomplain() - complain(), with a va_list
 * @format: as for vprintf()
 * @arguments: as for vprintf()
 */
void vcomplain(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/**
 * fail() - complain, and exit with EXIT_TROUBLE
 * @format: as for complain()
 */
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/**
 * fail_usage() - fail, and point to --help
 * @format: as for printf()
 */
void fail_usage(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/**
 * explain() - describe a status of the library
 * @status: any status
 *
 * Return: its text, without the constant's name.
 */
const char *explain(dstatus_t status);

/**
 * check() - fail with "cannot @action: why" unless a call of the library went well
 * @status: what it returned
 * @action: what was tried
 */
void check(dstatus_t status, const char *action);

/**
 * must() - fail if an allocation did
 * @pointer: its result
 *
 * Return: @pointer, which is not NULL.
 */
void *must(void *pointer) __attribute__((returns_nonnull));

#endif
