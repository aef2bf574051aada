/* Everything that a test file needs. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include "support/crowd.h"
#include "support/fixtures.h"
#include "support/latch.h"
#include "support/process.h"
#include "support/test.h"

#endif
