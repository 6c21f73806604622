// SPDX-License-Identifier: MIT
/* dmemctl events */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/fail.h"
#include "commands/command.h"
#include "input/id_lookup.h"
#include "input/parse.h"
#include "input/trace.h"
#include "output/json.h"
#include "output/stream.h"

#define UNLOAD_CHECK_MS 500
#define BATCH 4096 /* events between looks at the signals and the clock */

static const struct command_option options[] = {
	{ 'n', "count", "NUMBER", "stop after this many events" },
	{ 't', "timeout", "TIME", "stop after this long" },
	{ 0 },
};

static const char *kind_color(const char *kind)
{
	if (!strcmp(kind, "create"))
		return COLOR_GREEN;
	if (!strcmp(kind, "move"))
		return COLOR_CYAN;
	if (!strcmp(kind, "orphan"))
		return COLOR_YELLOW;
	return strcmp(kind, "collect") ? "" : COLOR_RED;
}

static void print_event(const struct event *event)
{
	printf("%s %s%-7s%s source=%s", time_of_day_text(event->time_us).text,
	       color(kind_color(event->kind)), event->kind, color(COLOR_OFF),
	       quote(event->source).text);
	if (*event->reason)
		printf(" reason=%s", event->reason);
	if (!strcmp(event->kind, "move"))
		printf(" from=%llu", event->from);
	printf(" slot=%llu capacity=%s owner=%s id=%llu pid=%llu command=%s\n", event->slot,
	       size_text(event->capacity).text, escape(user_name(event->uid)).text, event->id,
	       event->pid, quote(event->command).text);
}

static void print_event_json(const struct event *event)
{
	json_t *line = must(json_object());

	set_text(line, "event", event->kind);
	set_text(line, "time", timestamp_text(event->time_us).text);
	set_number(line, "id", event->id);
	set_text(line, "source", event->source);
	set_number(line, "uid", event->uid);
	set_number(line, "capacity", event->capacity);
	set_number(line, "slot", event->slot);
	set_number(line, "slots", event->slots);
	if (*event->reason)
		set_text(line, "reason", event->reason);
	if (!strcmp(event->kind, "move"))
		set_number(line, "from", event->from);
	set_number(line, "pid", event->pid);
	set_text(line, "command", *event->command ? event->command : NULL);
	print_json_line(line);
}

static void print_loss(u64 count)
{
	u64 now = clock_us(CLOCK_REALTIME);
	json_t *line;

	if (!json_wanted) {
		printf("%s lost    count=%llu\n", time_of_day_text(now).text, count);
		return;
	}
	line = must(json_object());
	set_text(line, "event", "lost");
	set_text(line, "time", timestamp_text(now).text);
	set_number(line, "count", count);
	print_json_line(line);
}

/* Prints at most @wanted events, and returns how many. */
static u64 print_events(u64 wanted)
{
	struct event event;
	u64 count = 0;

	while (count < wanted && count < BATCH && trace_next(&event)) {
		if (event.lost)
			print_loss(event.lost);
		else if (json_wanted)
			print_event_json(&event);
		else
			print_event(&event);
		count += !event.lost;
	}
	return count;
}

static void follow(u64 wanted, u64 timeout_ms)
{
	int signals = catch_signals((const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0 });
	struct pollfd watched[] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = STDOUT_FILENO }, /* reports only that the reader left */
		{ .fd = trace_start(), .events = POLLIN },
	};
	u64 start = clock_us(CLOCK_MONOTONIC), count = 0;
	bool ending = false;

	if (isatty(STDERR_FILENO))
		fputs("Following events. Stop with Ctrl-C.\n", stderr);
	while (wanted && !ending && flush_output()) {
		int wait = time_left(start, timeout_ms, UNLOAD_CHECK_MS);

		if (!poll(watched, ARRAY_SIZE(watched), count == BATCH ? 0 : wait) &&
		    !trace_is_on())
			fail("the dmemory module was unloaded");
		ending = !wait || watched[0].revents || watched[1].revents;
		count = print_events(wanted);
		wanted -= count;
	}
}

static int run_events(void)
{
	u64 wanted = ~0ULL, timeout_ms = DHEAP_LINGER_FOREVER;
	const char *argument;
	int letter;

	while ((letter = next_option(&argument))) {
		if (letter == 'n')
			wanted = parse_count(argument, "--count");
		else
			timeout_ms = parse_duration(argument, "--timeout");
	}
	operands(0, 0);
	follow(wanted, timeout_ms);
	return EXIT_SUCCESS;
}

const struct command events_command = {
	.name = "events",
	.summary = "follow heaps being created, closed, orphaned, collected and moved",
	.options = options,
	.examples = " dmemctl events\n"
		    " dmemctl events --json --timeout 5min | jq 'select(.event == \"collect\")'\n",
	.json = true,
	.color = true,
	.run = run_events,
};
