/* Escapes users' text for markup languages. The results live until the command ends. */
#ifndef VT_MARKUP_H
#define VT_MARKUP_H

#include "base/base.h"

/* The result may stand in an element or in a quoted attribute, of XML or of HTML. */
const char *vt_xml(const char *text);

/* The result may stand in a table's cell, or anywhere after the start of a line. */
const char *vt_markdown(const char *text);

/* Writes lines as a Markdown code block that nothing in them can end. */
void vt_markdown_block(FILE *out, const char *lines);

#endif
