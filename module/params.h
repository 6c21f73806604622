/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_PARAMS_H
#define DMEMORY_PARAMS_H

/* The module's parameters. All but size_mb may change at any time: use READ_ONCE(). */
struct dm_params {
	unsigned int size_mb;
	unsigned int scan_ms;
	unsigned int idle_scans;
	unsigned int idle_policy;
	unsigned int fit;
	unsigned int user_quota_pct;
};

extern struct dm_params dm_params;

#endif
