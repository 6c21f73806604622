// SPDX-License-Identifier: MIT
/* dmemctl arena. It maps the heap read-only, so it disturbs nobody. */
#include <dmemory-arena.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "input/device.h"
#include "input/open_heap.h"
#include "output/json.h"
#include "output/table.h"

static const struct command_option options[] = {
	{ 'o', "objects", NULL, "list the objects" },
	{ 'u', "unreachable", NULL, "list the objects that no root leads to" },
	{ 'H', "holes", NULL, "list the runs of free pages" },
	{ 'x', "hex", NULL, "show each object's bytes too" },
	{ 'b', "bytes", NULL, "give sizes in bytes" },
	{ 0 },
};

struct inspection {
	darena_t *arena;
	bool hex;
	struct phrase (*size)(u64 bytes);
	struct darena_stats stats;
	u64 unreachable;
	u64 unreachable_bytes;
	struct libscols_table *table;
};

static darena_t *open_arena(const char *name)
{
	D_HEAP_POINTER heap = open_named(name, DHEAP_READ_ONLY);
	darena_t *arena;
	dstatus_t status = darena_open(heap, DARENA_READ_ONLY, &arena);

	DCloseHeap(heap);
	close_device();
	if (status == DEPRESSURE_CORRUPTED_DATA)
		fail("%s holds no arena, or a damaged one", quote(name).text);
	if (DSTATUS_IS_ERR(status))
		fail("cannot open the arena in %s: %s", quote(name).text,
		     status == DEPRESSURE_NOT_SUPPORTED ?
			     "its format is newer than this program, or DARENA_DEBUG is wrong" :
			     explain(status));
	return arena;
}

/* Jansson would need an object of any size in memory three times, so this streams. */
static void print_extent_json(const struct inspection *inspection,
			      const struct darena_extent *extent)
{
	const u8 *data = darena_ptr(inspection->arena, extent->ref);

	printf("{\"kind\":\"%s\",\"ref\":%llu,\"size\":%llu",
	       extent->flags & DARENA_HOLE ? "hole" : "object", extent->ref, extent->size);
	if (extent->flags & DARENA_OBJECT)
		printf(",\"noptr\":%s,\"reachable\":%s",
		       extent->flags & DARENA_NOPTR ? "true" : "false",
		       extent->flags & DARENA_UNREACHABLE ? "false" : "true");
	if (extent->flags & DARENA_OBJECT && inspection->hex) {
		fputs(",\"hex\":\"", stdout);
		for (u64 i = 0; i < extent->size && !ferror(stdout); i++)
			printf("%02x", data[i]);
		putchar('"');
	}
	puts("}");
}

/* Not a table, which would keep millions of rows in memory and cannot hold a dump. */
static void print_extent_row(const struct inspection *inspection,
			     const struct darena_extent *extent)
{
	printf("0x%010llx %10s %s%s%s\n", extent->ref, inspection->size(extent->size).text,
	       extent->flags & DARENA_HOLE ? "hole" : "object",
	       extent->flags & DARENA_NOPTR ? ",noptr" : "",
	       extent->flags & DARENA_UNREACHABLE ? ",unreachable" : "");
	if (extent->flags & DARENA_OBJECT && inspection->hex)
		hex_dump(darena_ptr(inspection->arena, extent->ref), extent->size, extent->ref);
}

static int print_extent(const struct darena_extent *extent, void *inspection)
{
	if (json_wanted)
		print_extent_json(inspection, extent);
	else
		print_extent_row(inspection, extent);
	return ferror(stdout);
}

static void print_extents(struct inspection *inspection, u32 what)
{
	if (what & DARENA_OBJECT)
		what |= DARENA_UNREACHABLE;
	if (!json_wanted)
		printf("%-12s %10s %s\n", "REF", "SIZE", "KIND");
	check(darena_walk(inspection->arena, what, print_extent, inspection), "walk the arena");
}

static int count_unreachable(const struct darena_extent *extent, void *context)
{
	struct inspection *inspection = context;

	inspection->unreachable++;
	inspection->unreachable_bytes += extent->size;
	return 0;
}

static int add_class_row(const struct darena_class *class, void *context)
{
	const struct inspection *inspection = context;
	struct phrase size = number_text(class->size), objects = number_text(class->objects);
	struct phrase capacity = number_text(class->capacity);
	struct phrase bytes = inspection->size(class->bytes);

	if (class->objects)
		table_row(inspection->table,
			  (const char *[]){ size.text, objects.text, capacity.text, bytes.text });
	return 0;
}

static void print_classes(struct inspection *inspection)
{
	struct phrase objects = number_text(inspection->stats.large_objects);
	struct phrase bytes = inspection->size(inspection->stats.large_bytes);

	inspection->table = table_new();
	table_column(inspection->table, "CLASS", SCOLS_FL_RIGHT);
	table_column(inspection->table, "OBJECTS", SCOLS_FL_RIGHT);
	table_column(inspection->table, "CAPACITY", SCOLS_FL_RIGHT);
	table_column(inspection->table, "SIZE", SCOLS_FL_RIGHT);
	darena_list_classes(inspection->arena, add_class_row, inspection);
	if (inspection->stats.large_objects)
		table_row(inspection->table,
			  (const char *[]){ "large", objects.text, objects.text, bytes.text });
	table_print(inspection->table);
}

static int print_root(const char *name, u64 ref, void *unused)
{
	(void)unused;
	printf("Root:        %s at 0x%010llx\n", quote(name).text, ref);
	return 0;
}

static void print_summary(struct inspection *inspection)
{
	const struct darena_stats *stats = &inspection->stats;
	struct phrase (*size)(u64 bytes) = inspection->size;

	printf("Size:        %s, of which %s is metadata; format %llu\n", size(stats->size).text,
	       size(stats->metadata_bytes).text, stats->version);
	printf("Objects:     %llu in %s\n", stats->objects, size(stats->object_bytes).text);
	printf("Unreachable: %llu in %s\n", inspection->unreachable,
	       size(inspection->unreachable_bytes).text);
	printf("Holes:       %s; the largest is %s\n", size(stats->hole_bytes).text,
	       size(stats->largest_hole).text);
	printf("Members:     %llu of %llu\n", stats->members, stats->max_members);
	printf("Bad frees:   %llu\n", stats->bad_frees);
	printf("Recoveries:  %llu\n", stats->recoveries);
	darena_list_roots(inspection->arena, print_root, NULL);
	if (stats->objects) {
		putchar('\n');
		print_classes(inspection);
	}
}

static int add_class_json(const struct darena_class *class, void *array)
{
	json_t *object = add_object(array, NULL);

	set_number(object, "size", class->size);
	set_number(object, "objects", class->objects);
	set_number(object, "capacity", class->capacity);
	set_number(object, "bytes", class->bytes);
	return 0;
}

static int add_root_json(const char *name, u64 ref, void *array)
{
	json_t *object = add_object(array, NULL);

	set_text(object, "name", name);
	set_number(object, "ref", ref);
	return 0;
}

static void print_summary_json(const struct inspection *inspection)
{
	const struct darena_stats *stats = &inspection->stats;
	json_t *report = must(json_object());

	set_number(report, "version", stats->version);
	set_number(report, "size", stats->size);
	set_number(report, "metadata_bytes", stats->metadata_bytes);
	set_number(report, "objects", stats->objects);
	set_number(report, "object_bytes", stats->object_bytes);
	set_number(report, "large_objects", stats->large_objects);
	set_number(report, "large_bytes", stats->large_bytes);
	set_number(report, "unreachable_objects", inspection->unreachable);
	set_number(report, "unreachable_bytes", inspection->unreachable_bytes);
	set_number(report, "hole_bytes", stats->hole_bytes);
	set_number(report, "largest_hole", stats->largest_hole);
	set_number(report, "members", stats->members);
	set_number(report, "max_members", stats->max_members);
	set_number(report, "max_roots", stats->max_roots);
	set_number(report, "bad_frees", stats->bad_frees);
	set_number(report, "recoveries", stats->recoveries);
	darena_list_roots(inspection->arena, add_root_json, add_array(report, "roots"));
	darena_list_classes(inspection->arena, add_class_json, add_array(report, "classes"));
	print_json(report);
}

static void summarize(struct inspection *inspection)
{
	check(darena_get_stats(inspection->arena, &inspection->stats, sizeof(inspection->stats)),
	      "count the objects");
	check(darena_walk(inspection->arena, DARENA_UNREACHABLE, count_unreachable, inspection),
	      "trace the refs");
	if (json_wanted)
		print_summary_json(inspection);
	else
		print_summary(inspection);
}

static int run_arena(void)
{
	struct inspection inspection = { .size = size_text };
	const char *argument, *name;
	bool damaged;
	u32 what = 0;
	int letter;

	while ((letter = next_option(&argument))) {
		if (letter == 'o')
			what |= DARENA_OBJECT;
		else if (letter == 'u')
			what |= DARENA_UNREACHABLE;
		else if (letter == 'H')
			what |= DARENA_HOLE;
		else if (letter == 'x')
			inspection.hex = true;
		else
			inspection.size = number_text;
	}
	name = operands(1, 1)[0];
	if (inspection.hex && !(what & DARENA_UNREACHABLE))
		what |= DARENA_OBJECT;

	inspection.arena = open_arena(name);
	if (what)
		print_extents(&inspection, what);
	else
		summarize(&inspection);
	/* Last, since what can still be read of a damaged arena is worth seeing. */
	damaged = darena_check(inspection.arena) == DEPRESSURE_CORRUPTED_DATA;
	darena_close(inspection.arena);
	if (damaged)
		fail("the arena in %s is damaged", quote(name).text);
	return EXIT_SUCCESS;
}

const struct command arena_command = {
	.name = "arena",
	.operands = "NAME",
	.summary = "show the size classes, objects or holes of the arena in a heap",
	.options = options,
	.examples = " dmemctl arena store\n"
		    " dmemctl arena store --unreachable --hex\n"
		    " dmemctl arena store --objects --holes --json\n",
	.json = true,
	.run = run_arena,
};
