/* SPDX-License-Identifier: MIT */
/* Metrics, in Prometheus's text format or in JSON. */
#ifndef DMEMCTL_PROMETHEUS_H
#define DMEMCTL_PROMETHEUS_H

#include <dmemory.h>
#include <jansson.h>

/**
 * struct writer - where metrics go
 * @families: the array that receives them; NULL to print them as text
 * @name: the family being written
 * @samples: for JSON, the array of its samples
 */
struct writer {
	json_t *families;
	const char *name;
	json_t *samples;
};

/**
 * struct label - one label of a sample
 * @name: NULL ends a list of them
 * @text: any bytes
 */
struct label {
	const char *name;
	const char *text;
};

#define ONE_LABEL(name, text) ((const struct label[]){ { name, text }, { 0 } })

/**
 * family() - start a family of samples
 * @out: where
 * @type: "gauge", "counter" or "summary"
 * @name: its name, which must last until the next family
 * @help: one line
 */
void family(struct writer *out, const char *type, const char *name, const char *help);

/**
 * sample() - add to the family
 * @out: where
 * @suffix: to the family's name
 * @labels: NULL for none
 * @value: the value
 */
void sample(struct writer *out, const char *suffix, const struct label *labels, double value);

/**
 * gauge() - write a gauge without labels
 * @out: where
 * @name: as for family()
 * @value: the value
 * @help: as for family()
 */
void gauge(struct writer *out, const char *name, double value, const char *help);

/**
 * counter() - write a counter without labels
 * @out: where
 * @name: as for family()
 * @value: the value
 * @help: as for family()
 */
void counter(struct writer *out, const char *name, u64 value, const char *help);

#endif
