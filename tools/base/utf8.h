/* Reads UTF-8, and spells out what must not be shown. Nothing here allocates memory. */
#ifndef VT_UTF8_H
#define VT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sets the character at `text` and returns its length in bytes, or 0 if it is not valid UTF-8. */
size_t vt_decode(const char *text, uint32_t *point);

/* Copies text to `out`, with \xNN for each byte that is not valid UTF-8 and, if `for_terminal`, for
 * each that could steer a terminal. Returns the copy's length. With NULL it only measures. */
size_t vt_spell_out(char *out, const char *text, bool for_terminal);

#endif
