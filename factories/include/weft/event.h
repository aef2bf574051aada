/** @file
 * All of Weft, with the libevent bridge in event_loop.h. Link with `weft-event`.
 */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <weft/event_loop.h>
#include <weft/weft.h>

#endif
