/* The two passes that every block gets. Context: inside xp_cpu_call(). */
#ifndef XP_TRAMPOLINES_WORDS_H
#define XP_TRAMPOLINES_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void xp_fill_words(uint64_t *words, size_t count, uint64_t value);

/* @bar is all ones below its stack field. Return: one past the last word above it, or @begin. */
const uint64_t *xp_last_above(const uint64_t *begin, const uint64_t *end, uint64_t bar);

/* Set where the CPU has the vectors that the next two need. */
extern bool xp_words_go_wide;

/* Each does what it can of the above in large steps. Return: how many words that was. */
size_t xp_fill_wide(uint64_t *words, size_t count, uint64_t value);
size_t xp_skip_wide(const uint64_t *end, size_t count, uint64_t bar);

#endif
