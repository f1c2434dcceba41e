/* The first code of counter::add() comes from a header, and its declaration is elsewhere too. */
#include <atomic>

struct counter {
	std::atomic<int> value{ 0 };
	void add();
};

[[gnu::noinline]] void counter::add()
{
	value.fetch_add(1);
}

int main()
{
	counter calls;

	calls.add();
	return calls.value - 1;
}
