/* SPDX-License-Identifier: MIT */
/* JSON output, on top of jansson. Calls that take a value take its reference too. */
#ifndef DMEMCTL_JSON_H
#define DMEMCTL_JSON_H

#include <dmemory.h>
#include <jansson.h>
#include <stdbool.h>

/* Whether --json was given; known once the options have been read. */
extern bool json_wanted;

/**
 * start_json() - make jansson fail when memory runs out
 *
 * Left to itself, it would then call good JSON a syntax error, and good UTF-8 bad.
 */
void start_json(void);

/**
 * set_value() - add a member
 * @object: where
 * @key: its name
 * @value: any new value; NULL counts as out of memory
 */
void set_value(json_t *object, const char *key, json_t *value);

/**
 * set_number() - add a number
 * @object: where
 * @key: its name
 * @number: DHEAP_LINGER_FOREVER becomes -1
 */
void set_number(json_t *object, const char *key, u64 number);

/**
 * set_text() - add any bytes as a string
 * @object: where
 * @key: its name
 * @text: the bytes; NULL gives null
 *
 * A byte that is not UTF-8 becomes \xNN, and then KEY_hex has the exact bytes.
 */
void set_text(json_t *object, const char *key, const char *text);

/**
 * as_utf8() - make any bytes valid UTF-8
 * @text: the bytes
 *
 * Return: a copy with \xNN for each bad byte, to be freed with free().
 */
char *as_utf8(const char *text);

/**
 * add_array() - add an empty array
 * @object: where
 * @key: its name
 *
 * Return: the array, which @object owns.
 */
json_t *add_array(json_t *object, const char *key);

/**
 * add_object() - add an empty object
 * @parent: an object, or an array
 * @key: its name, or NULL to append to an array
 *
 * Return: the new object, which @parent owns.
 */
json_t *add_object(json_t *parent, const char *key);

/**
 * print_json() - print a document, indented, in ASCII
 * @value: the document
 */
void print_json(json_t *value);

/**
 * print_json_line() - print one line of NDJSON, in ASCII
 * @value: the line
 */
void print_json_line(json_t *value);

#endif
