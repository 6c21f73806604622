// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who searches for room, and who waits.
 *
 * A create searches by itself, and hands its search to LHGC if heaps must move. One
 * owner has one search at a time, so its creates do not count on the same idle heaps,
 * and one user's plans take bounded memory.
 */
#include <linux/slab.h>

#include "block/room.h"
#include "block/search.h"
#include "block/survey.h"
#include "core/collect.h"
#include "core/stats.h"

enum stage {
	WITH_CALLER,
	QUEUED,
	WITH_LHGC,
};

/**
 * struct request - a search, and who has it; under dm_lock()
 * @search: belongs to whoever @stage names
 * @link: in the list of all requests, of which the QUEUED are served in order
 * @stage: see above
 * @awaited: false if its create has left, so that LHGC is to end it
 * @result: what LHGC made of it
 */
struct request {
	struct dm_search search;
	struct list_head link;
	enum stage stage;
	bool awaited;
	int result;
};

/* Under dm_lock(). */
static LIST_HEAD(requests);
static u32 queued;

static DECLARE_WAIT_QUEUE_HEAD(progress);
DECLARE_WAIT_QUEUE_HEAD(dm_room_lhgc_wait);

void dm_room_changed(void)
{
	if (wq_has_sleeper(&progress))
		wake_up_all(&progress);
}

void dm_room_use_locked(struct dm_owner *owner, u32 slots)
{
	dm_assert_locked();
	owner->room[DM_ACCOUNT_BLOCK] -= slots;
}

/* With @keep_room, the run that it has made stays the owner's. */
static void end_request(struct request *request, bool keep_room)
{
	struct dm_search *search = &request->search;

	dm_claim_trim(&search->claim, NULL);
	kvfree(search->plan);
	dm_lock();
	if (!keep_room && search->charged)
		dm_room_use_locked(search->owner, search->wanted);
	if (!keep_room && search->slot != DM_NO_SLOT)
		dm_slots_vacate_locked(search->slot, search->wanted);
	list_del(&request->link);
	dm_unlock();
	kfree(request);
	dm_room_changed();
}

static struct request *request_of_locked(const struct dm_owner *owner)
{
	struct request *request;

	list_for_each_entry(request, &requests, link)
		if (request->search.owner == owner)
			return request;
	return NULL;
}

/* A create that has no search yet. */
struct arrival {
	struct dm_owner *owner;
	u32 slots;
	bool nowait;
	u32 slot;
};

static bool take_if_fits(void *context)
{
	struct arrival *arrival = context;

	arrival->slot = dm_block_fit_locked(arrival->owner, arrival->slots);
	if (arrival->slot == DM_NO_SLOT)
		return false;
	dm_runs_take(&dm_block.runs, arrival->slot, arrival->slots);
	arrival->owner->room[DM_ACCOUNT_BLOCK] += arrival->slots;
	return true;
}

enum turn {
	TURN_NOT_YET,
	TURN_FITS,
	TURN_BUSY,
	TURN_SEARCH,
};

static enum turn take_turn(struct arrival *arrival, struct request *request)
{
	enum turn turn = TURN_NOT_YET;
	struct request *earlier;

	dm_lock();
	earlier = request_of_locked(arrival->owner);
	if (take_if_fits(arrival)) {
		turn = TURN_FITS;
	} else if (!earlier) {
		list_add_tail(&request->link, &requests);
		turn = TURN_SEARCH;
	} else if (arrival->nowait && earlier->stage != WITH_CALLER) {
		turn = TURN_BUSY;
	}
	dm_unlock();
	return turn;
}

static void set_stage_locked(struct request *request, enum stage stage)
{
	WRITE_ONCE(queued, queued + (stage == QUEUED) - (request->stage == QUEUED));
	request->stage = stage;
}

static void queue(struct request *request, bool awaited)
{
	dm_lock();
	request->awaited = awaited;
	list_move_tail(&request->link, &requests);
	set_stage_locked(request, QUEUED);
	dm_unlock();
	wake_up(&dm_room_lhgc_wait);
	dm_room_changed();
}

/* A create need not wait for LHGC's turn if a run has come free meanwhile. */
static bool is_done(struct request *request)
{
	bool done;

	dm_lock();
	if (request->stage == QUEUED && dm_search_take_free_run_locked(&request->search)) {
		request->result = 0;
		set_stage_locked(request, WITH_CALLER);
	}
	done = request->stage == WITH_CALLER;
	dm_unlock();
	return done;
}

/* Returns whether the request is the caller's to end. */
static bool cancel(struct request *request)
{
	bool is_callers;

	dm_lock();
	is_callers = request->stage != WITH_LHGC;
	if (is_callers)
		set_stage_locked(request, WITH_CALLER);
	request->awaited = false;
	WRITE_ONCE(request->search.cancelled, true);
	dm_unlock();
	return is_callers;
}

/* To give up on a plan that takes idle heaps could waste them, so such a create waits. */
static bool must_wait(const struct dm_search *search)
{
	return search->taken || search->plans_to_take;
}

/* Ends the request, or leaves that to LHGC. */
static int search(struct request *request, bool nowait, u32 *slot)
{
	struct dm_search *search = &request->search;
	int err;

	search->plan = dm_survey_alloc();
	err = search->plan ? dm_search_run(search, false) : -ENOMEM;
	if (err == -EXDEV && nowait && !must_wait(search)) {
		err = -EBUSY;
		if (search->plans_to_move) {
			search->may_take = false;
			queue(request, false);
			return err;
		}
	}
	/* LHGC hands a search back only to wait for a wipe, and the search counts those. */
	while (err == -EXDEV) {
		queue(request, true);
		if (wait_event_killable(progress, is_done(request))) {
			if (cancel(request))
				end_request(request, false);
			return -EINTR;
		}
		err = request->result == -EXDEV ? dm_search_run(search, false) : request->result;
	}
	*slot = search->slot;
	end_request(request, !err);
	return err;
}

int dm_room_make(struct dm_owner *owner, u32 slots, bool nowait, u32 *slot)
{
	struct arrival arrival = { .owner = owner, .slots = slots, .nowait = nowait };
	enum turn turn = TURN_FITS;
	struct request *request;

	if (!dm_collect_until(&dm_block.store, take_if_fits, &arrival)) {
		request = kzalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);
		if (!request)
			return -ENOMEM;
		request->search.owner = owner;
		request->search.wanted = slots;
		request->search.may_take = true;
		request->search.slot = DM_NO_SLOT;
		wait_event_killable(progress, (turn = take_turn(&arrival, request)));
		if (turn == TURN_SEARCH)
			return search(request, nowait, slot);
		kfree(request);
	}
	*slot = arrival.slot;
	if (turn == TURN_FITS)
		return 0;
	return turn == TURN_BUSY ? -EBUSY : -EINTR;
}

bool dm_room_needs_lhgc(void)
{
	return READ_ONCE(queued);
}

static struct request *take_queued(void)
{
	struct request *request, *found = NULL;

	dm_lock();
	list_for_each_entry(request, &requests, link) {
		if (request->stage == QUEUED) {
			set_stage_locked(request, WITH_LHGC);
			found = request;
			break;
		}
	}
	dm_unlock();
	return found;
}

bool dm_room_serve(void)
{
	struct request *request = take_queued();
	bool awaited;
	int err;

	if (!request)
		return false;
	err = dm_search_run(&request->search, true);
	/* Those who come next must not find more claimed than the search still needs. */
	if (err != -EXDEV)
		dm_claim_trim(&request->search.claim, NULL);

	dm_lock();
	dm_stats.compactions++;
	request->result = err;
	set_stage_locked(request, WITH_CALLER);
	awaited = request->awaited;
	dm_unlock();
	if (!awaited)
		end_request(request, false);
	dm_room_changed();
	return !err;
}

void dm_room_exit(void)
{
	struct request *request;

	while ((request = take_queued()))
		end_request(request, false);
}
