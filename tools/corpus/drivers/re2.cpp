// Compiles patterns, and searches each line of a file with them, with and without captures.
#include <re2/re2.h>

#include <fstream>
#include <string>
#include <vector>

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  std::ifstream file(argv[1]);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  const char *patterns[] = {R"(^#define (\w+) +(\d+))", R"((\w+)\(([^)]*)\);)", R"((?i)(table|index|row)s? (\pL+))",
                            R"(\[(.*?)\|(.*)\])", R"(\b([A-Z]{2,8})_([A-Z_]+)\b)", R"((a|the|an) (.{3,12}ing))"};
  long found = 0;
  for (size_t turn = 0; turn < 36; turn++) {
    RE2 pattern(patterns[turn % 6]);
    std::string first, second;
    for (const std::string &line : lines) found += RE2::PartialMatch(line, pattern, &first, &second);
    for (size_t i = turn; i < lines.size(); i += 50) {
      std::string line = lines[i];
      found += RE2::FullMatch(line, RE2(RE2::QuoteMeta(line) + "(x|y+)?"));
      found += RE2::GlobalReplace(&line, pattern, R"(\2 \1)");
    }
  }
  return found == 0;
}
