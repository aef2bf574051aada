#include "executor/os/process.h"

uint32_t weft__generation;

WEFT__AFTER_FORK(begin_generation)
{
    weft__generation++;
}
