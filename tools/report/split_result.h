/* What split.h decides about one site. */
#ifndef VT_SPLIT_RESULT_H
#define VT_SPLIT_RESULT_H

#include "report/roles.h"

struct vt_split {
    const json_t *item;  /* a site or a failure */
    const json_t *stack; /* its `forward` stack if it has one */
    int at;              /* the position in that of the row's line; -1 if it has none */
    bool moved;          /* that line is not the stored headline */
    int inner;           /* the position of the library's frame that it is split by, or -1 */
    bool by_operator;    /* it is split by its operator */

    /* While the splits are being decided: */
    double weight; /* its share of its table, at the instant when it held the most */
    uint64_t key;
    int cursor;
};

#endif
