/*
 * Entries are held back until their call ends, and are dropped with it if it was short. Whatever
 * must stay first releases the held entries, since they are its callers. Bases and pauses are
 * written only ahead of a word that stays, and neighbouring pauses become one.
 */
#include "preload/modes/short_calls.h"

/* Off the thread's own stack, a longer step than this may be a switch to another fibre. */
#define FRAME_MAX 16384

struct pass {
	struct xp_short_calls *rules;
	struct xp_held_entry *top; /* one past the innermost */
	const uint64_t *base;
	uint64_t paused;
	uint64_t pause_end;

	uint64_t *out;
	const uint64_t *written_base;
	uint64_t written_pauses;
	/* Of the latest record written. No call is open below it, nor at it after an exit. */
	uintptr_t written_stack;
	bool wrote_entry;
};

static void write_words(struct pass *pass, const uint64_t *words, size_t count)
{
	while (count--)
		*pass->out++ = *words++;
}

static void write_pauses(struct pass *pass, uint64_t paused, uint64_t end)
{
	const uint64_t note[] = { xp_note_make(XP_NOTE_PAUSE, 2, 0), end,
				  paused - pass->written_pauses };

	if (paused != pass->written_pauses)
		write_words(pass, note, sizeof(note) / sizeof(*note));
	pass->written_pauses = paused;
}

static void write_record(struct pass *pass, const struct xp_held_entry *event)
{
	if (event->base != pass->written_base)
		write_words(pass, event->base, 1 + xp_note_words(*event->base));
	write_pauses(pass, event->paused, event->pause_end);
	write_words(pass, event->record, event->words);
	pass->written_base = event->base;
	pass->written_stack = event->stack;
	pass->wrote_entry = xp_word_kind(*event->record) == XP_KIND_ENTRY;
}

static void release_held(struct pass *pass)
{
	for (const struct xp_held_entry *entry = pass->rules->held; entry < pass->top; entry++)
		write_record(pass, entry);
	pass->top = pass->rules->held;
}

static bool is_own(const struct pass *pass, uintptr_t stack)
{
	const struct xp_open_frames *thread = pass->rules->thread;

	return xp_range_has(thread->stack, stack) && !xp_range_has(thread->signal_stack, stack);
}

/* The tracer's own pauses do not make a call long. */
static bool is_short(const struct pass *pass, const struct xp_held_entry *entry,
		     const struct xp_held_entry *end)
{
	return end->ticks < entry->ticks + (end->paused - entry->paused) + pass->rules->limit_ticks;
}

/* Drop the held calls that @event unwinds, from the inside, as long as they are short. */
static void drop_unwound(struct pass *pass, const struct xp_held_entry *event, bool is_entry)
{
	if (pass->rules->has_inner_stack || !is_own(pass, event->stack))
		return;

	for (; pass->top > pass->rules->held; pass->top--) {
		const struct xp_held_entry *entry = pass->top - 1;

		if (entry->stack > event->stack || !is_own(pass, entry->stack) ||
		    !is_short(pass, entry, event))
			break;
		/* On ARM a function that never returns shares its callees' stack pointer. */
		if (entry->stack == event->stack &&
		    (!is_entry || !pass->rules->has_exits(xp_record_id(*entry->record))))
			break;
	}
}

/* Is it certain that an entry at @stack neither ends a call nor switches stacks? */
static bool only_nests(const struct pass *pass, uintptr_t stack)
{
	bool holds = pass->top > pass->rules->held;
	uintptr_t outer = holds ? pass->top[-1].stack : pass->written_stack;

	if (stack > outer || (stack == outer && (holds || pass->wrote_entry)))
		return false;
	if (is_own(pass, stack) != is_own(pass, outer))
		return false;
	return outer - stack <= FRAME_MAX || (is_own(pass, stack) && !pass->rules->has_inner_stack);
}

static bool is_note_of(const uint64_t *word, const uint64_t *end, enum xp_note_type type)
{
	return word < end && xp_word_kind(*word) == XP_KIND_NOTE && xp_note_type(*word) == type;
}

/* Return: whether @event, an exit, has ended a short call. */
static bool drop_call(struct pass *pass, const struct xp_held_entry *event)
{
	if (pass->top == pass->rules->held)
		return false;

	const struct xp_held_entry *entry = pass->top - 1;

	if (entry->stack != event->stack ||
	    xp_record_id(*entry->record) != xp_record_id(*event->record) ||
	    !is_short(pass, entry, event))
		return false;
	pass->top--;
	return true;
}

static const uint64_t *take_record(struct pass *pass, const uint64_t *record, const uint64_t *end)
{
	bool is_entry = xp_word_kind(*record) == XP_KIND_ENTRY;
	struct xp_held_entry event = {
		.record = record,
		.base = pass->base,
		.stack = (uintptr_t)pass->base[2] + xp_record_stack(*record),
		.words = 1,
		.ticks = pass->base[1] + xp_record_ticks(*record),
		.paused = pass->paused,
		.pause_end = pass->pause_end,
	};

	if (is_note_of(record + 1, end, XP_NOTE_ARGUMENT))
		event.words += 1 + xp_note_words(record[1]);
	if (pass->top > pass->rules->held && pass->top[-1].stack < event.stack + is_entry)
		drop_unwound(pass, &event, is_entry);

	if (is_entry && only_nests(pass, event.stack)) {
		*pass->top++ = event;
	} else if (is_entry || is_note_of(record + 1, end, XP_NOTE_TRIGGER) ||
		   !drop_call(pass, &event)) {
		release_held(pass);
		write_record(pass, &event);
	}
	return record + event.words;
}

static const uint64_t *take_note(struct pass *pass, const uint64_t *note)
{
	size_t words = 1 + xp_note_words(*note);

	if (xp_note_type(*note) == XP_NOTE_BASE) {
		pass->base = note;
	} else if (xp_note_type(*note) == XP_NOTE_PAUSE) {
		pass->pause_end = note[1];
		pass->paused += note[2];
	} else {
		if (xp_note_type(*note) == XP_NOTE_STACK &&
		    xp_range_has(pass->rules->thread->stack, (uintptr_t)note[2]))
			pass->rules->has_inner_stack = true;
		release_held(pass);
		write_pauses(pass, pass->paused, pass->pause_end);
		write_words(pass, note, words);
		/* A note can open calls, or pass the stack to a vfork child. */
		if (xp_note_type(*note) == XP_NOTE_FRAMES || xp_note_type(*note) == XP_NOTE_GUEST)
			pass->written_stack = 0;
	}
	return note + words;
}

/* Most calls are leaves. Return: the word after a run of short ones, all at one stack pointer. */
static const uint64_t *skip_leaves(const struct pass *pass, const uint64_t *word,
				   const uint64_t *end)
{
	const uint64_t ticks_and_kind = (uint64_t)(XP_TICKS_SPAN - 1) << XP_TICKS_SHIFT | 3;
	const uint64_t *first = word;

	for (; end - word > 2; word += 2) {
		if (xp_word_kind(word[0]) != XP_KIND_ENTRY ||
		    xp_word_kind(word[1]) < XP_KIND_EXIT || xp_word_kind(word[2]) == XP_KIND_NOTE ||
		    (word[0] ^ word[1]) & ~ticks_and_kind || (word[0] ^ *first) >> XP_STACK_SHIFT ||
		    xp_record_ticks(word[1]) - xp_record_ticks(word[0]) >= pass->rules->limit_ticks)
			break;
	}
	if (word != first && only_nests(pass, (uintptr_t)pass->base[2] + xp_record_stack(*first)))
		return word;
	return first;
}

size_t xp_short_calls_drop(struct xp_short_calls *rules, uint64_t *out, const uint64_t *words,
			   size_t count)
{
	static const uint64_t no_base[3];
	struct pass pass = { .rules = rules, .top = rules->held, .base = no_base, .out = out };
	const uint64_t *end = words + count;

	pass.written_base = no_base;
	while (words < end) {
		if (xp_word_kind(*words) == XP_KIND_NOTE)
			words = take_note(&pass, words);
		else
			words = take_record(&pass, skip_leaves(&pass, words, end), end);
	}
	release_held(&pass);
	write_pauses(&pass, pass.paused, pass.pause_end);
	return (size_t)(pass.out - out);
}
