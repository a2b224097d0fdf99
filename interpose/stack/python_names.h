/* The names of Python's files, functions and classes, of which a program can make any number. */
#ifndef VT_PYTHON_NAMES_H
#define VT_PYTHON_NAMES_H

#include "vramtrack/ledger.h"

/* Locked. Stores a name, or a pattern that stands for it once there are too many like it. */
vt_ref vt_python_name(const char *name);

#endif
