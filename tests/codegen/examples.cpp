#include "tests/codegen/examples.h"

#include <sstream>
#include <vector>

#include "support/file.h"

namespace tir2cl::testing {
namespace {

struct Example {
  std::string before, after;
};

std::vector<Example> examples_in(const std::string& source) {
  std::vector<Example> examples;
  std::string* listing = nullptr;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line) && line.starts_with("//");) {
    if (line == "// Before:") {
      listing = &examples.emplace_back().before;
    } else if (line == "// After:" && listing != nullptr) {
      listing = &examples.back().after;
    } else if (line.starts_with("//   ") && listing != nullptr) {
      *listing += line.substr(2);
    } else {
      listing = nullptr;
    }
  }
  return examples;
}

std::string with_single_spaces(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

bool is_excerpt(const std::string& listing, const std::string& printed) {
  const std::string_view gap = "...";
  const std::string text = with_single_spaces(printed);
  size_t position = 0;
  for (size_t start = 0; start < listing.size();) {
    const size_t end = std::min(listing.find(gap, start), listing.size());
    const std::string piece = with_single_spaces(listing.substr(start, end - start));
    position = text.find(piece, position);
    if (position == std::string::npos) return false;
    position += piece.size();
    start = end + gap.size();
  }
  return position > 0;
}

}  // namespace

::testing::AssertionResult opens_with_example(const std::string& path, const std::string& before,
                                              const std::string& after) {
  for (const Example& example : examples_in(read_file(path))) {
    if (is_excerpt(example.before, before) && is_excerpt(example.after, after)) return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << path << " opens with no example that is an excerpt of\nBefore:\n"
                                       << before << "After:\n"
                                       << after;
}

}  // namespace tir2cl::testing
