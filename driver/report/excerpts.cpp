#include "driver/report/excerpts.h"

#include <algorithm>

#include "frontend/text/finder.h"
#include "support/joined_text.h"
#include "support/text.h"

namespace tir2cl::driver::html {

SourceExcerpts::SourceExcerpts(const Source& source) {
  const std::string text = normalize_text(source.text);
  last_line_ = std::ranges::count(text, '\n') + 1;
  const JoinedText files(source.name, text);
  ir::Diagnostics reported_already;
  for (const frontend::FunctionText& function : frontend::find_functions(text, reported_already).functions) {
    const std::string_view lines = function.text.substr(0, function.text.find_last_not_of(" \n") + 1);
    const JoinedText::Place place = files.place_of(function.first_line);
    functions_.push_back(
        std::make_shared<Excerpt>(Excerpt{place.file, function.first_line, place.line, std::string(lines)}));
    last_lines_.push_back(function.first_line + std::ranges::count(lines, '\n'));
  }
}

std::vector<ExcerptPtr> SourceExcerpts::around(const std::set<uint32_t>& lines) const {
  std::vector<ExcerptPtr> found;
  for (const uint32_t line : lines) {
    const size_t i = std::ranges::lower_bound(last_lines_, line) - last_lines_.begin();
    if (i < functions_.size() && functions_[i]->first_line <= line && (found.empty() || found.back() != functions_[i]))
      found.push_back(functions_[i]);
  }
  return found;
}

}  // namespace tir2cl::driver::html
