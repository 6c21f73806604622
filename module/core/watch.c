// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of watches. They are hashed by their text, and an event looks up its
 * name and each of the name's prefixes whose length some watch has. So watches on
 * other names cost it next to nothing.
 */
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/stringhash.h>

#include "core/name.h"
#include "core/watch.h"

#define TABLE_BITS 13
#define LENGTHS (DHEAP_NAME_MAX + 1)

unsigned int dm_watches_listening;
u64 dm_watch_epoch = 1;

/* Under dm_lock(). */
static struct hlist_head listening[1 << TABLE_BITS];
static struct hlist_head set_aside[1 << TABLE_BITS];
static unsigned int prefixes_of_length[LENGTHS];
static DECLARE_BITMAP(prefix_lengths, LENGTHS);

static u32 hash_of(const char *text, size_t length)
{
	return full_name_hash(listening, text, length);
}

static struct hlist_head *bucket(struct hlist_head *table, u32 hash)
{
	return &table[hash_32(hash, TABLE_BITS)];
}

static bool is_on(const struct dm_watch *watch, const char *text, size_t length, u32 hash)
{
	return watch->hash == hash && watch->length == length && !memcmp(watch->text, text, length);
}

static void listen(struct dm_watch *watch)
{
	hlist_add_head(&watch->link, bucket(listening, watch->hash));
	if (watch->prefix && !prefixes_of_length[watch->length]++)
		__set_bit(watch->length, prefix_lengths);
	dm_watches_listening++;
	WRITE_ONCE(dm_watch_epoch, dm_watch_epoch + 1);
	/* Pairs with dm_event_is_unwatched(): it sees this watch, or the watcher sees the news. */
	smp_mb();
}

static void stop_listening(struct dm_watch *watch)
{
	hlist_del(&watch->link);
	if (watch->prefix && !--prefixes_of_length[watch->length])
		__clear_bit(watch->length, prefix_lengths);
	dm_watches_listening--;
}

static unsigned int count_alike(struct hlist_head *table, const struct dm_watch *watch)
{
	const struct dm_watch *other;
	unsigned int count = 0;

	hlist_for_each_entry(other, bucket(table, watch->hash), link)
		count += other->queue.charged == watch->queue.charged &&
			 is_on(other, watch->text, watch->length, watch->hash);
	return count;
}

static bool is_past_limit(const struct dm_watch *watch)
{
	const struct dm_owner *user = watch->queue.charged;

	return !dm_owner_is_root(user) &&
	       (user->watches >= DMEMORY_WATCHES_MAX ||
		(watch->prefix && user->prefix_watches >= DMEMORY_PREFIX_WATCHES_MAX) ||
		count_alike(listening, watch) + count_alike(set_aside, watch) >=
			DMEMORY_WATCHES_ALIKE_MAX);
}

int dm_watch_add_locked(struct dm_watch *watch)
{
	dm_assert_locked();
	watch->hash = hash_of(watch->text, watch->length);
	if (is_past_limit(watch))
		return -EMFILE;
	watch->queue.charged->watches++;
	watch->queue.charged->prefix_watches += watch->prefix;
	listen(watch);
	return 0;
}

static bool is_set_aside(const struct dm_watch *watch)
{
	return watch->dropped && !(watch->lifecycle && watch->sees_all);
}

static void leave_table(struct dm_watch *watch)
{
	if (is_set_aside(watch))
		hlist_del(&watch->link);
	else
		stop_listening(watch);
}

void dm_watch_remove_locked(struct dm_watch *watch)
{
	dm_assert_locked();
	watch->queue.charged->watches--;
	watch->queue.charged->prefix_watches -= watch->prefix;
	leave_table(watch);
}

void dm_watch_drop_locked(struct dm_watch *watch)
{
	dm_assert_locked();
	if (!watch->dropped++ && is_set_aside(watch)) {
		stop_listening(watch);
		hlist_add_head(&watch->link, bucket(set_aside, watch->hash));
	}
	dm_name_put(watch->present);
	watch->present = NULL;
}

void dm_watch_resume_locked(struct dm_watch *watch)
{
	dm_assert_locked();
	leave_table(watch);
	watch->dropped = 0;
	listen(watch);
}

static void visit_on(const char *text, size_t length, bool prefixes_only,
		     void (*visit)(struct dm_watch *watch, void *context), void *context)
{
	u32 hash = hash_of(text, length);
	struct hlist_node *next;
	struct dm_watch *watch;

	hlist_for_each_entry_safe(watch, next, bucket(listening, hash), link)
		if (is_on(watch, text, length, hash) && (watch->prefix || !prefixes_only))
			visit(watch, context);
}

void dm_watches_visit_locked(const struct dm_name *name,
			     void (*visit)(struct dm_watch *watch, void *context), void *context)
{
	unsigned long length;

	dm_assert_locked();
	if (!name) {
		visit_on("", 0, true, visit, context);
		return;
	}
	for_each_set_bit(length, prefix_lengths, name->length)
		visit_on(name->text, length, true, visit, context);
	visit_on(name->text, name->length, false, visit, context);
}
