/* parse_json ROUNDS: a C++ parser made of many small functions. */
#include <nlohmann/json.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>

__attribute__((noinline)) static std::string make_document()
{
	std::string text = "[";

	for (int i = 0; i < 2000; i++)
		text += R"({"id":)" + std::to_string(i) +
			R"(,"price":12.5,"tags":["new","caf\u00e9"],"owner":{"name":null}},)";
	text.back() = ']';
	return text;
}

__attribute__((noinline)) static size_t parse_and_print(const std::string &text)
{
	return nlohmann::json::parse(text).dump().size();
}

int main(int argc, char **argv)
try {
	const std::string text = make_document();
	size_t bytes = 0;

	for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--)
		bytes += parse_and_print(text);
	printf("%zu\n", bytes);
} catch (const std::exception &error) {
	puts(error.what());
	return 1;
}
