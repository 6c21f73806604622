/* SPDX-License-Identifier: MIT */
/* What keeps the module loaded. */
#ifndef DMEMCTL_MODULE_USERS_H
#define DMEMCTL_MODULE_USERS_H

#include "input/device.h"

/**
 * name_module_users() - print a line on standard error for each mount and process that does
 * @list: the heaps
 *
 * Return: how many it found.
 */
u64 name_module_users(const struct heap_list *list);

#endif
