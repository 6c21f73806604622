/* SPDX-License-Identifier: MIT */
/* A plain model of the contract, and the worker processes that it is checked against. */
#ifndef MODEL_H
#define MODEL_H

#include <semaphore.h>

#include "rig.h"

#define MODEL_SLOTS 15 /* size_mb=4 */
#define MODEL_QUOTA 9 /* user_quota_pct=60 */
#define WORKERS 5
#define HANDLES 4 /* of a worker */
#define MAPPINGS 2 /* of a worker */
#define NAMES 3
#define IO_MAX 5000

struct model_heap {
	u64 id; /* 0 in an unused entry */
	u64 capacity, used, linger_ms;
	u64 sharer; /* a hold's generation */
	u32 slots, uid, mode;
	u32 slot; /* where it was last seen */
	int name; /* 1 to NAMES, or 0 */
	bool pinned, shared;
	u8 *bytes;
};

struct model_hold {
	enum {
		HOLD_NONE,
		HOLD_LIVE,
		HOLD_COLLECTED
	} state;
	dh_heap_t handle; /* kept after a close, to be tried again */
	struct model_heap *heap;
	bool read_only;
};

struct model_mapping {
	struct model_heap *heap;
	u64 file; /* shared with the copies in forked children */
	bool read_only;
};

struct model_worker {
	pid_t pid; /* 0 in an unused entry */
	uid_t uid;
	struct model_hold holds[HANDLES];
	struct model_mapping mappings[MAPPINGS];
};

extern struct model_heap model_heaps[MODEL_SLOTS];
extern struct model_worker model_workers[WORKERS];

u32 model_exports(const struct model_heap *heap);
u32 model_holders(const struct model_heap *heap);
bool model_sharer_alive(const struct model_heap *heap);
bool model_is_orphan(const struct model_heap *heap);
struct model_heap *model_named(int name);
/* Slots of the heaps that are not orphans: of one owner, or of all if @uid is -1. */
u32 model_slots_kept(uid_t uid);

struct model_heap *model_add(u64 id, u64 capacity, uid_t uid);
void model_remove(struct model_heap *heap);
/* After a holder has left @heap, or it has lost its name. */
void model_settle(struct model_heap *heap, bool closed);
void model_collect(bool idle_too);

/* Drops the orphans that the module no longer has. */
void model_forget_taken_orphans(void);
/* Fails unless the module's listing and counters are the model's. */
void model_check(void);

enum operation {
	OP_CREATE,
	OP_OPEN,
	OP_CLOSE,
	OP_WRITE,
	OP_READ,
	OP_PIN,
	OP_SHARE,
	OP_UNLINK,
	OP_MAP,
	OP_UNMAP,
	OP_STORE,
	OP_LOAD,
	OP_FORK,
};

/* A call for a worker to make, and what came of it. */
struct request {
	enum operation operation;
	dh_heap_t handle;
	u64 offset, size, linger_ms;
	u32 flags, mode;
	int name, index;
	dstatus_t status;
	pid_t child;
	u8 bytes[IO_MAX];
};

extern const char *const model_names[NAMES + 1];

void workers_init(void);
pid_t worker_start(int index, uid_t uid);
void worker_call(int index, struct request *request);
void worker_kill(pid_t pid);

#endif
