/* A lane for each priority in use, in order of priority. A lane is a list. There is no lock.
 * A pointer to a lane holds only until the next weft__lane_for or weft__leave_lane. */
#ifndef WEFT_QUEUE_LANES_H
#define WEFT_QUEUE_LANES_H

#include "executor/sync/list.h"

typedef struct {
    struct weft__lane_node *root;
    int height; /* how many levels lie below that */
} weft__lanes;

typedef enum { WEFT__LOWEST, WEFT__HIGHEST } weft__extreme;

bool weft__lanes_init(weft__lanes *lanes);    /* false: no memory */
void weft__lanes_destroy(weft__lanes *lanes); /* all are closed */

/* That priority's lane, which is opened empty if need be. NULL if there is no memory for that. */
weft__link **weft__lane_for(weft__lanes *lanes, int priority);

/* The first link in the lane at one extreme. There is a lane. */
weft__link *weft__first_at(const weft__lanes *lanes, weft__extreme extreme);

/* Removes a link, unless it is NULL, from a lane that is open. If that is then empty, closes it. */
void weft__leave_lane(weft__lanes *lanes, int priority, weft__link *link);

#endif
