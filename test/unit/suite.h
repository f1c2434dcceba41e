#ifndef XP_TEST_UNIT_SUITE_H
#define XP_TEST_UNIT_SUITE_H

#include <check.h>

/* Each unit test file defines this, and main.c runs what it adds. */
void add_tests(TCase *tests);

#endif
