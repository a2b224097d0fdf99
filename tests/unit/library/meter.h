/* A stand-in for meter/nvml.c. */
#ifndef METER_H
#define METER_H

#include <stdint.h>

enum { OUR_ID = 7, SILENT = -1 };

/* What it says that this process holds, or SILENT. */
extern int64_t meter_shows;

#endif
