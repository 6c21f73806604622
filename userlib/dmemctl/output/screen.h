/* SPDX-License-Identifier: MIT */
/* The whole terminal, for top. It is given back at exit, on a failure and on Ctrl-Z. */
#ifndef DMEMCTL_SCREEN_H
#define DMEMCTL_SCREEN_H

/* What screen_wait() returns beside characters. */
enum {
	KEY_NONE = 256,
	KEY_QUIT,
	KEY_UP, /* the arrows in the order of their sequences */
	KEY_DOWN,
	KEY_RIGHT,
	KEY_LEFT,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
};

/**
 * screen_start() - take the terminal
 */
void screen_start(void);

/**
 * screen_show() - replace what is shown
 * @text: lines; what does not fit is cut off
 */
void screen_show(const char *text);

/**
 * screen_wait() - wait for a key, or any reason to draw again
 * @ms: the longest to wait
 *
 * Return: a character or a KEY_*.
 */
int screen_wait(int ms);

#endif
