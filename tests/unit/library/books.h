/* What the unit tests of the library share. They run on one thread, so they need not take the lock
 * for the functions that are Locked. */
#ifndef BOOKS_H
#define BOOKS_H

#include "ledger/blocks.h"
#include "unit.h"

#define MIB ((int64_t)1 << 20)

/* Each test starts with empty books, as a forked child does. */
int start_afresh(void **state);
#define FRESH(test) cmocka_unit_test_setup(test, start_afresh)

/* The site of that name and kind on GPU 0. */
struct vt_site *site_named(const char *name, enum vt_kind kind);

/* GPU 0's figures. */
int64_t now(enum vt_kind figure);
int64_t most(enum vt_kind figure);
int64_t share_of_peak(const struct vt_site *site);

/* Adds to a site, and commits. */
void change(struct vt_site *site, int64_t bytes);

int test_accounts(void);
int test_blocks(void);
int test_timeline(void);
int test_windows(void);

#endif
