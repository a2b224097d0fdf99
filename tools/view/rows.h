#include "report/rows.h"
#include "view/text.h"
