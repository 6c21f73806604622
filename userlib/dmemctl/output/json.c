// SPDX-License-Identifier: MIT
/* JSON output. */
#include "output/json.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fail.h"

bool json_wanted;

static void *allocate(size_t size)
{
	return must(malloc(size));
}

void start_json(void)
{
	json_set_alloc_funcs(allocate, free);
}

void set_value(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new_nocheck(object, key, value))
		fail("out of memory");
}

void set_number(json_t *object, const char *key, u64 number)
{
	json_int_t value = number > LLONG_MAX ? LLONG_MAX : (json_int_t)number;

	set_value(object, key, json_integer(number == DHEAP_LINGER_FOREVER ? -1 : value));
}

/* Returns the bytes in the first character, or 0 if jansson finds none there. */
static size_t utf8_length(const char *text)
{
	for (size_t length = 1; length <= strnlen(text, 4); length++) {
		json_t *character = json_stringn(text, length);

		if (character) {
			json_decref(character);
			return length;
		}
	}
	return 0;
}

char *as_utf8(const char *text)
{
	char *result = must(malloc(4 * strlen(text) + 1));
	char *end = result;

	while (*text) {
		size_t length = utf8_length(text);

		if (length)
			end = mempcpy(end, text, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	*end = '\0';
	return result;
}

static void set_bytes(json_t *object, const char *key, const char *text)
{
	char *shown = as_utf8(text), *hex = must(malloc(2 * strlen(text) + 1));
	char hex_key[64];

	for (char *end = hex; *text; text++)
		end += sprintf(end, "%02x", (unsigned char)*text);
	snprintf(hex_key, sizeof(hex_key), "%s_hex", key);
	set_value(object, key, json_string(shown));
	set_value(object, hex_key, json_string(hex));
	free(shown);
	free(hex);
}

void set_text(json_t *object, const char *key, const char *text)
{
	json_t *value = text ? json_string(text) : json_null();

	if (value)
		set_value(object, key, value);
	else if (text)
		set_bytes(object, key, text);
}

json_t *add_array(json_t *object, const char *key)
{
	json_t *array = json_array();

	set_value(object, key, array);
	return array;
}

json_t *add_object(json_t *parent, const char *key)
{
	json_t *object = json_object();

	if (key)
		set_value(parent, key, object);
	else if (json_array_append_new(parent, object))
		fail("out of memory");
	return object;
}

/* In ASCII, no C1 control or change of direction reaches a terminal. Jansson leaves DEL. */
static void print(json_t *value, size_t flags)
{
	char *text = must(json_dumps(value, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));
	char *rest = text;

	while (rest) {
		fputs(strsep(&rest, "\x7f"), stdout);
		fputs(rest ? "\\u007F" : "\n", stdout);
	}
	free(text);
	json_decref(value);
}

void print_json(json_t *value)
{
	print(value, JSON_INDENT(2));
}

void print_json_line(json_t *value)
{
	print(value, JSON_COMPACT);
}
