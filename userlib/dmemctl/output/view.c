// SPDX-License-Identifier: MIT
/* A view of the heaps: which, in what order and with what columns. */
#include "output/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/fail.h"
#include "output/json.h"
#include "output/stream.h"

#define USUAL_COLUMNS "SOURCE,NAME,OWNER,HOLDERS,CAPACITY,USED,AGE,IDLE,STATE"

struct sort_key {
	const struct dmemory_heap_info *heap;
	u64 number;
	char *text;
};

void view_option(struct view *view, int letter, const char *argument)
{
	switch (letter) {
	case 'o':
		if (*argument != '+')
			view->columns.count = 0;
		else if (!view->columns.count)
			add_columns(&view->columns, USUAL_COLUMNS);
		add_columns(&view->columns, argument + (*argument == '+'));
		break;
	case 'Q':
		view->filter = filter_add(view->filter, argument);
		break;
	case 'x':
		view->sort = find_column(argument);
		break;
	case 'R':
		view->descending = !view->descending;
		break;
	case 'b':
		view->exact = true;
		break;
	}
}

void view_finish(struct view *view)
{
	if (!view->sort)
		view->sort = find_column("ID");
	if (view->columns.count)
		return;
	if (json_wanted)
		view->columns = all_columns();
	else
		add_columns(&view->columns, USUAL_COLUMNS);
}

static int compare_keys(const void *left, const void *right, void *descending)
{
	const struct sort_key *a = left, *b = right;
	int order = a->text ? strverscmp(a->text, b->text) :
			      (a->number > b->number) - (a->number < b->number);

	if (!order)
		return (a->heap > b->heap) - (a->heap < b->heap);
	return *(bool *)descending ? -order : order;
}

static struct sort_key sort_key(const struct column *column, const struct dmemory_heap_info *heap)
{
	struct sort_key key = { .heap = heap };
	struct cell cell;

	if (column->text)
		key.text = must(strdup(column->text(heap, &cell)));
	else
		key.number = column_number(column, heap);
	return key;
}

struct heap_list view_arrange(const struct view *view, const struct heap_list *list)
{
	struct sort_key *keys = must(calloc(list->count + 1, sizeof(*keys)));
	bool descending = view->descending;
	struct heap_list arranged = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		if (filter_matches(view->filter, &list->heaps[i]))
			keys[count++] = sort_key(view->sort, &list->heaps[i]);
	qsort_r(keys, count, sizeof(*keys), compare_keys, &descending);
	for (size_t i = 0; i < count; i++) {
		append_heap(&arranged, keys[i].heap);
		free(keys[i].text);
	}
	free(keys);
	return arranged;
}

static void add_row(const struct view *view, const struct dmemory_heap_info *heap,
		    struct libscols_table *table, const struct column *state)
{
	static struct cell cells[COLUMNS_MAX];
	const struct column_list *list = &view->columns;
	const char *texts[COLUMNS_MAX];
	struct libscols_line *row;

	for (size_t i = 0; i < list->count; i++)
		texts[i] = column_text(list->columns[i], heap, view->exact, &cells[i]);
	row = table_row(table, texts);
	for (size_t i = 0; i < list->count; i++)
		if (list->columns[i] == state)
			scols_cell_set_color(scols_line_get_cell(row, i), state_color(heap->state));
}

void view_fill_table(const struct view *view, const struct heap_list *list,
		     struct libscols_table *table)
{
	const struct column *state = find_column("STATE");

	for (size_t i = 0; i < view->columns.count; i++) {
		const struct column *column = view->columns.columns[i];

		table_column(table, column->name, column->text ? 0 : SCOLS_FL_RIGHT);
	}
	for (size_t i = 0; i < list->count; i++)
		add_row(view, &list->heaps[i], table, state);
}

void view_fill_json(const struct view *view, const struct heap_list *list, json_t *object)
{
	json_t *heaps = add_array(object, "heaps");

	for (size_t i = 0; i < list->count; i++)
		set_columns(add_object(heaps, NULL), &view->columns, &list->heaps[i]);
}
