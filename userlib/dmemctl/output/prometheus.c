// SPDX-License-Identifier: MIT
/* Metrics, in Prometheus's text format or in JSON. */
#include "output/prometheus.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "output/json.h"

void family(struct writer *out, const char *type, const char *name, const char *help)
{
	json_t *object;

	out->name = name;
	if (!out->families) {
		printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
		return;
	}
	object = add_object(out->families, NULL);
	set_text(object, "name", name);
	set_text(object, "type", type);
	set_text(object, "help", help);
	out->samples = add_array(object, "samples");
}

/* One byte that is not UTF-8 would make Prometheus drop all the metrics. */
static void print_label(const struct label *label)
{
	char *text = as_utf8(escape(label->text).text);

	printf("%s=\"", label->name);
	for (const char *at = text; *at; at++) {
		if (*at == '\\' || *at == '"')
			putchar('\\');
		putchar(*at);
	}
	putchar('"');
	free(text);
}

void sample(struct writer *out, const char *suffix, const struct label *labels, double value)
{
	json_t *object, *members;
	char name[80];

	snprintf(name, sizeof(name), "%s%s", out->name, suffix);
	if (!out->families) {
		fputs(name, stdout);
		for (const struct label *label = labels; label && label->name; label++) {
			putchar(label == labels ? '{' : ',');
			print_label(label);
		}
		printf("%s %.15g\n", labels ? "}" : "", value);
		return;
	}
	object = add_object(out->samples, NULL);
	set_text(object, "name", name);
	members = add_object(object, "labels");
	for (; labels && labels->name; labels++)
		set_text(members, labels->name, labels->text);
	set_value(object, "value", json_real(value));
}

void gauge(struct writer *out, const char *name, double value, const char *help)
{
	family(out, "gauge", name, help);
	sample(out, "", NULL, value);
}

void counter(struct writer *out, const char *name, u64 value, const char *help)
{
	family(out, "counter", name, help);
	sample(out, "", NULL, (double)value);
}
