// Work for a compiler and a linker: <regex> is slow to compile.

#include <iostream>
#include <regex>

int main(int argc, char** argv) {
  try {
    std::cout << std::regex_match(argv[0], std::regex(argv[argc - 1])) << '\n';
  } catch (const std::exception&) {
    return 1;
  }
}
