/* SPDX-License-Identifier: MIT */
/* Clocks, and waiting. */
#ifndef DMEMCTL_CLOCK_H
#define DMEMCTL_CLOCK_H

#include <time.h>

#include "base/text.h"

/**
 * clock_us() - read a clock
 * @clock: CLOCK_*
 *
 * Return: microseconds.
 */
u64 clock_us(clockid_t clock);

/**
 * timestamp_text() - write a moment as RFC 3339 asks
 * @us: microseconds of CLOCK_REALTIME
 *
 * Return: "2026-01-31T23:59:59.123456Z".
 */
struct phrase timestamp_text(u64 us);

/**
 * time_of_day_text() - write a moment in local time
 * @us: microseconds of CLOCK_REALTIME
 *
 * Return: "23:59:59.123456".
 */
struct phrase time_of_day_text(u64 us);

/**
 * time_left() - work out a time-out for poll()
 * @start_us: CLOCK_MONOTONIC at the start of the wait
 * @ms: its length, or DHEAP_LINGER_FOREVER
 * @most: the longest result
 *
 * Return: milliseconds; 0 once the time is up.
 */
int time_left(u64 start_us, u64 ms, int most);

/**
 * catch_signals() - turn signals into input, so that a command can clean up first
 * @signals: ends in 0. Under nohup, SIGHUP stays ignored.
 *
 * Return: a descriptor for poll() and next_signal().
 */
int catch_signals(const int *signals);

/**
 * next_signal() - take a signal
 * @fd: from catch_signals()
 *
 * Return: its number, or 0 if none waits.
 */
int next_signal(int fd);

#endif
