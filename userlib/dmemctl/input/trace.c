// SPDX-License-Identifier: MIT
/* The module's tracepoints, through a tracefs instance of this process's own. */
#include "input/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/fail.h"
#include "input/device.h"
#include "input/id_lookup.h"

#define TRACEFS "/sys/kernel/tracing"
#define INSTANCE_PREFIX TRACEFS "/instances/dmemctl-"
#define SWITCH "events/dmemory/enable"
/* A record starts with a command of any bytes, newlines too, padded on the left to this. */
#define COMMAND_WIDTH 16

static struct {
	char path[96];
	int pipe;
	char buffer[8192];
	size_t start, end;
} instance = { .pipe = -1 };

static int open_file(const char *name, int flags)
{
	char path[160];

	snprintf(path, sizeof(path), "%s/%s", instance.path, name);
	return open(path, flags | O_CLOEXEC);
}

static void configure(const char *name, const char *value)
{
	int fd = open_file(name, O_WRONLY);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		fail("cannot set %s/%s: %m", instance.path, name);
	close(fd);
}

static void remove_instance(void)
{
	if (instance.pipe >= 0)
		close(instance.pipe);
	if (rmdir(instance.path))
		complain("cannot remove %s: %m", instance.path);
}

/* SIGKILL leaves an instance behind. The kernel refuses to remove one that is being read. */
static void remove_stale_instances(void)
{
	glob_t found;

	if (glob(INSTANCE_PREFIX "*", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		pid_t pid = (pid_t)strtol(found.gl_pathv[i] + strlen(INSTANCE_PREFIX), NULL, 10);

		if (pid > 0 && kill(pid, 0) && errno == ESRCH)
			rmdir(found.gl_pathv[i]);
	}
	globfree(&found);
}

static _Noreturn void fail_tracefs(void)
{
	if (errno == ENOENT)
		fail("cannot trace: tracefs is not mounted\n"
		     "Mount it with 'sudo mount -t tracefs nodev " TRACEFS "'.");
	if (geteuid() && (errno == EACCES || errno == EPERM))
		fail("cannot trace: only root may use " TRACEFS);
	fail("cannot make an instance in " TRACEFS ": %m%s",
	     errno == EPERM ? "\nIs the kernel locked down?" : "");
}

int trace_start(void)
{
	/* An instance inherits the options of the top level, which shape its text. */
	static const char *const options[] = { "context-info",	"nolatency-format",
					       "norecord-tgid", "noraw",
					       "nohex",		"nobin",
					       "nostacktrace",	"nouserstacktrace" };

	if (access(TRACEFS "/instances", W_OK))
		fail_tracefs();
	if (access(TRACEFS "/" SWITCH, F_OK)) {
		open_device();
		fail("cannot trace: this kernel was built without CONFIG_EVENT_TRACING");
	}
	remove_stale_instances();
	/* The time tells apart processes that have the same pid in two namespaces. */
	snprintf(instance.path, sizeof(instance.path), INSTANCE_PREFIX "%d-%llu", getpid(),
		 clock_us(CLOCK_BOOTTIME));
	if (mkdir(instance.path, 0700))
		fail_tracefs();
	atexit(remove_instance);
	instance.pipe = open_file("trace_pipe", O_RDONLY | O_NONBLOCK);
	if (instance.pipe < 0)
		fail_tracefs();
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		configure("trace_options", options[i]);
	configure("trace_clock", "boot");
	configure("buffer_percent", "0"); /* wake poll() for each event */
	configure(SWITCH, "1");
	return instance.pipe;
}

bool trace_is_on(void)
{
	int fd = open_file(SWITCH, O_RDONLY);
	char state;
	bool on;

	if (fd < 0)
		return false;
	on = read(fd, &state, 1) == 1 && state != '0';
	close(fd);
	return on;
}

static u64 number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void unescape(const char *text, char *out, size_t size)
{
	for (const char *end = out + size - 1; *text && *text != '"' && out < end; out++) {
		if (*text == '\\' && strnlen(text, 4) == 4) {
			*out = (char)strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += 4;
		} else {
			*out = *text++;
		}
	}
}

/* @text is "-PID [CPU] FLAGS SECONDS.MICROSECONDS: dmemory_KIND: FIELDS source="...". */
static bool parse_record(char *text, struct event *event)
{
	char *name = strstr(text, ": dmemory_"), *source = strstr(text, " source=\"");
	const char *reason;

	if (!name || !source)
		return false;
	*name++ = '\0';
	*source++ = '\0';
	event->pid = number_after(text, "-");
	text = strrchr(text, ' ');
	if (!text || sscanf(name, " dmemory_%15[a-z]", event->kind) != 1)
		return false;
	event->time_us = number_after(text, " ") * 1000000 + number_after(text, ".") +
			 (clock_us(CLOCK_REALTIME) - clock_us(CLOCK_BOOTTIME));
	event->id = number_after(name, " id=");
	event->slot = number_after(name, " slot=");
	event->slots = number_after(name, " slots=");
	event->capacity = number_after(name, " capacity=");
	event->uid = number_after(name, " uid=");
	event->from = number_after(name, " from=");
	unescape(strchr(source, '"') + 1, event->source, sizeof(event->source));
	reason = strstr(name, " reason=");
	return !reason || sscanf(reason, " reason=%15s", event->reason) == 1;
}

static bool parse_line(char *line, struct event *event)
{
	size_t padding = strspn(line, " ");

	*event = (struct event){ 0 };
	if (!padding) {
		/* "CPU:0 [LOST 12 EVENTS]" */
		event->lost = number_after(line, "[LOST ");
		return event->lost;
	}
	if (padding > COMMAND_WIDTH)
		return false;
	memcpy(event->command, line + padding, COMMAND_WIDTH - padding);
	if (!parse_record(line + COMMAND_WIDTH, event))
		return false;
	/* The kernel notes a thread's command only when it next leaves the processor. */
	if (!strcmp(event->command, "<...>")) {
		const char *command = process_name((pid_t)event->pid);

		snprintf(event->command, sizeof(event->command), "%s", command ? command : "");
		forget_process_names();
	}
	return true;
}

static bool refill(void)
{
	ssize_t count;

	instance.end -= instance.start;
	memmove(instance.buffer, instance.buffer + instance.start, instance.end);
	instance.start = 0;
	count = read(instance.pipe, instance.buffer + instance.end,
		     sizeof(instance.buffer) - instance.end);
	if (count < 0 && errno != EAGAIN)
		fail("cannot read %s/trace_pipe: %m", instance.path);
	if (count > 0)
		instance.end += count;
	return count > 0;
}

bool trace_next(struct event *event)
{
	for (;;) {
		char *line = instance.buffer + instance.start, *end = NULL;
		size_t length = instance.end - instance.start;

		if (length > COMMAND_WIDTH)
			end = memchr(line + COMMAND_WIDTH, '\n', length - COMMAND_WIDTH);
		if (!end) {
			if (!refill())
				return false;
			continue;
		}
		*end = '\0';
		instance.start += end + 1 - line;
		if (parse_line(line, event))
			return true;
		complain("cannot understand the trace record %s", quote(line).text);
	}
}
