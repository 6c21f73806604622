// SPDX-License-Identifier: MIT
/* The whole terminal, for top. */
#include "screen.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "clock.h"
#include "command.h"
#include "fail.h"
#include "output.h"

/* The alternate screen, with no cursor, and with long lines cut and not wrapped. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

static struct {
	bool taken;
	int signals;
	int keyboard;
	struct termios settings;
	char typed[64];
} screen;

static void take(void)
{
	screen.keyboard = tcgetattr(STDIN_FILENO, &screen.settings) ? -1 : STDIN_FILENO;
	if (screen.keyboard >= 0) {
		struct termios key_by_key = screen.settings;

		key_by_key.c_lflag &= ~(ICANON | ECHO);
		key_by_key.c_cc[VMIN] = 1;
		key_by_key.c_cc[VTIME] = 0;
		tcsetattr(screen.keyboard, TCSANOW, &key_by_key);
	}
	fputs(ENTER, stdout);
	screen.taken = true;
}

static void give_back(void)
{
	if (!screen.taken)
		return;
	screen.taken = false;
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (screen.keyboard >= 0)
		tcsetattr(screen.keyboard, TCSANOW, &screen.settings);
}

void screen_start(void)
{
	static char frame[1 << 16];

	screen.signals = catch_signals(
		(const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH, 0 });
	/* A frame in one write does not flicker. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	before_complaining = give_back;
	atexit(give_back);
	take();
}

void screen_show(const char *text)
{
	int rows = screen_size().ws_row;

	fputs(HOME, stdout);
	while (*text && rows--) {
		const char *end = strchrnul(text, '\n');

		printf(CLEAR_LINE "%.*s%s", (int)(end - text), text, rows ? "\n" : "");
		text = *end ? end + 1 : end;
	}
	if (rows > 0)
		fputs(CLEAR_BELOW, stdout);
}

static int take_key(void)
{
	static const char *const sequences[] = { "\033[A", "\033[B",  "\033[C",
						 "\033[D", "\033[5~", "\033[6~" };
	int key = (unsigned char)screen.typed[0];
	size_t length = 1;

	if (key == '\033') {
		/* Drop an unknown sequence whole, or its letters would act as keys. */
		key = KEY_NONE;
		length = strlen(screen.typed);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sequences); i++) {
		if (!strncmp(screen.typed, sequences[i], strlen(sequences[i]))) {
			key = KEY_UP + (int)i;
			length = strlen(sequences[i]);
		}
	}
	memmove(screen.typed, screen.typed + length, strlen(screen.typed + length) + 1);
	return key;
}

static int on_signal(int number)
{
	if (number == SIGTSTP) {
		give_back();
		raise(SIGSTOP);
		take();
	}
	return number == SIGTSTP || number == SIGWINCH ? KEY_NONE : KEY_QUIT;
}

int screen_wait(u64 ms)
{
	struct pollfd watched[] = {
		{ .fd = screen.signals, .events = POLLIN },
		{ .fd = screen.keyboard, .events = POLLIN },
	};

	if (!screen.typed[0]) {
		ssize_t count;

		if (poll(watched, ARRAY_SIZE(watched), ms < INT_MAX ? (int)ms : INT_MAX) <= 0)
			return KEY_NONE;
		if (watched[0].revents)
			return on_signal(next_signal(screen.signals));
		count = read(screen.keyboard, screen.typed, sizeof(screen.typed) - 1);
		if (count <= 0)
			return KEY_QUIT;
		screen.typed[count] = '\0';
	}
	return screen.typed[0] ? take_key() : KEY_NONE;
}
