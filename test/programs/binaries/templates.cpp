// Names that demanglers spell differently: nested templates, lambdas, literals, operators.
#include <functional>
#include <map>
#include <string>

namespace
{
template <bool B, char C, unsigned long N> struct Tag {
	template <class T> auto operator<<(T &&value) const -> decltype(value + 1)
	{
		return value + N;
	}
};
} // namespace

int main(int argc, char **argv)
{
	std::map<std::string, std::function<int(int)>> table;

	table[argv[0]] = [](auto x) { return Tag<true, 'x', 3>() << x; };
	return table.begin()->second(argc) != 4;
}
