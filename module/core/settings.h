/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_SETTINGS_H
#define DMEMORY_CORE_SETTINGS_H

/* The module's parameters. All but size_mb may change at any time: use READ_ONCE(). */
struct dm_settings {
	unsigned int size_mb;
	unsigned int scan_ms;
	unsigned int idle_scans;
	unsigned int idle_policy;
	unsigned int fit;
	unsigned int user_quota_pct;
	unsigned int elastic_max_mb;
};

/* elastic_max_mb until it is given, or set to its default at load. */
#define DM_UNSET (~0U)

extern struct dm_settings dm_settings;

#endif
