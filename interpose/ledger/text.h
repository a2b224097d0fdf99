/* Strings and notes in the ledger, each stored once. Locked. */
#ifndef VT_TEXT_H
#define VT_TEXT_H

#include "vramtrack/ledger.h"

enum { VT_TEXT_LIMIT = 4096 };

/* Longer text is cut. Returns 0 for NULL, and after giving up. */
vt_ref vt_text(const char *text);

/* 0 unless this text is stored already. */
vt_ref vt_text_if_stored(const char *text);

/* The same as vt_text for a string literal, found by its address. Call it without the lock. */
vt_ref vt_literal(const char *text);

/* Something that the report must say. `text` may be NULL. */
void vt_note(enum vt_note note, const char *text);

#endif
