#include "preload/host/passed_frames.h"

#include "patcher/sys.h"
#include "preload/support/readable.h"

#include <stdatomic.h>

/* A signed return address has its signature above these bits. */
#define ADDRESS_MASK  ((uintptr_t)0xffffffffffff)
#define DIGEST_FACTOR 0x9e3779b1u

/* A fibre's stack may end anywhere, or be gone. Even the thread's own can have guard pages in it.
 */
static size_t readable_words(const uintptr_t *words, size_t count, struct xp_probed_pages *probed)
{
	const int shift = __builtin_ctzl(xp_page_size());

	for (size_t done = 0; done < count;) {
		uintptr_t page = (uintptr_t)(words + done) >> shift;
		uintptr_t *known = &probed->numbers[page % XP_PROBED_PAGES];

		if (page != probed->stack >> shift && (!page || page != *known)) {
			if (!xp_readable_size(words + done, 1))
				return done;
			*known = page;
		}
		done = (((page + 1) << shift) - (uintptr_t)words) / sizeof(*words);
	}
	return count;
}

static bool is_readable(const struct xp_saved_words *saved, struct xp_probed_pages *probed)
{
	size_t count = saved->mask ? 32 - (size_t)__builtin_clz(saved->mask) : 0;

	return count && readable_words(saved->return_slot - 1, count, probed) == count;
}

static uintptr_t digest_of(const struct xp_saved_words *saved)
{
	uintptr_t digest = 0;

	for (uint32_t mask = saved->mask; mask; mask &= mask - 1)
		digest = digest * DIGEST_FACTOR + saved->return_slot[__builtin_ctz(mask) - 1];
	return digest;
}

static bool returns_to(const struct xp_saved_words *saved, uintptr_t address, uintptr_t stack,
		       struct xp_probed_pages *probed)
{
	uintptr_t slot = (uintptr_t)saved->return_slot;

	return slot > stack && slot < saved->caller_stack && slot % sizeof(slot) == 0 &&
	       is_readable(saved, probed) && (*saved->return_slot & ADDRESS_MASK) == address;
}

/* Return: the index of the next @wanted, or @count. Much of a traced throw's time is spent here. */
static size_t next_match(const uintptr_t *words, size_t i, size_t count, uintptr_t wanted)
{
	while (i + 4 <= count && words[i] != wanted && words[i + 1] != wanted &&
	       words[i + 2] != wanted && words[i + 3] != wanted)
		i += 4;
	while (i < count && words[i] != wanted)
		i++;
	return i;
}

/*
 * The unwinder's registers are a local variable of its own, found by the return address in them.
 * Leftovers of an earlier throw can look the same. The lowest candidate is taken, since one that is
 * too low only tells less, while one that is too high could lie in a live frame's variables.
 */
static bool find_frame(struct xp_passed_frame *frame, uintptr_t address, uintptr_t stack,
		       struct xp_probed_pages *probed)
{
	const uintptr_t *words = (const uintptr_t *)stack;
	size_t count = readable_words(words, xp_cpu_unwinder_reach / sizeof(*words), probed);
	struct xp_saved_words saved, lowest = { .caller_stack = UINTPTR_MAX };

	address += xp_cpu_lookup_distance;
	for (size_t i = 0; (i = next_match(words, i, count, address)) + 1 < count; i++) {
		/* The link register, which comes first, can hold it too. */
		if (words[i + 1] == address)
			continue;
		for (unsigned guess = 0; xp_cpu_guess_saved_words(words, i, guess, &saved); guess++)
			if (saved.caller_stack < lowest.caller_stack &&
			    returns_to(&saved, address, stack, probed))
				lowest = saved;
	}
	*frame = (struct xp_passed_frame){ lowest, digest_of(&lowest), stack };
	return lowest.mask;
}

/*
 * A throw walks twice from the same frame, in two functions: to find the handler, then to unwind as
 * far as the next landing. Two backtraces from one frame are both made by the same function.
 */
static void follow_walk(struct xp_passed_frames *passed, const struct xp_passed_frame *frame)
{
	const struct xp_passed_frame *first = &passed->first;

	if (frame->walker != first->walker || frame->saved.caller_stack <= passed->reached) {
		passed->is_unwinding = !passed->is_unwinding && frame->walker != first->walker &&
				       frame->saved.caller_stack == first->saved.caller_stack &&
				       frame->digest == first->digest;
		passed->first = *frame;
	}
	passed->reached = frame->saved.caller_stack;
}

/* A signal handler may read the list meanwhile. It skips a frame whose mask is 0. */
static void keep(struct xp_passed_frames *passed, const struct xp_passed_frame *frame)
{
	struct xp_passed_frame *slot = &passed->latest[passed->count % XP_PASSED_FRAMES_KEPT];

	slot->saved.mask = 0;
	atomic_signal_fence(memory_order_seq_cst);
	slot->saved.caller_stack = frame->saved.caller_stack;
	slot->saved.return_slot = frame->saved.return_slot;
	slot->digest = frame->digest;
	atomic_signal_fence(memory_order_seq_cst);
	slot->saved.mask = frame->saved.mask;
	atomic_signal_fence(memory_order_seq_cst);
	passed->count++;
}

void xp_passed_frames_add(struct xp_passed_frames *passed, uintptr_t address, uintptr_t stack)
{
	struct xp_passed_frame frame;

	/* The program may have run since another walk, and changed its mappings. */
	if (passed->probed.stack != stack)
		passed->probed = (struct xp_probed_pages){ .stack = stack };
	if (find_frame(&frame, address, stack, &passed->probed)) {
		follow_walk(passed, &frame);
		keep(passed, &frame);
	}
}

void xp_passed_frames_clear(struct xp_passed_frames *passed)
{
	passed->count = 0;
	passed->first = (struct xp_passed_frame){ 0 };
	passed->is_unwinding = false;
	passed->probed.stack = 0;
}

static bool is_dead(const struct xp_passed_frame *frame, struct xp_probed_pages *probed)
{
	return is_readable(&frame->saved, probed) && digest_of(&frame->saved) != frame->digest;
}

uintptr_t xp_passed_frames_outermost_dead(const struct xp_passed_frames *passed, uintptr_t stack)
{
	struct xp_probed_pages probed = { .stack = stack };
	size_t count =
		passed->count < XP_PASSED_FRAMES_KEPT ? passed->count : XP_PASSED_FRAMES_KEPT;
	uintptr_t outermost = 0;

	while (count--) {
		const struct xp_passed_frame *frame = &passed->latest[count];

		if (frame->saved.caller_stack > outermost && is_dead(frame, &probed))
			outermost = frame->saved.caller_stack;
	}
	/* It has landed. A new call from the same place may have put the outer words back. */
	if (passed->is_unwinding && passed->reached > outermost &&
	    (outermost >= passed->first.saved.caller_stack || is_dead(&passed->first, &probed)))
		outermost = passed->reached;
	return outermost ? outermost - xp_cpu_return_address_size : 0;
}
