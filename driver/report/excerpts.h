#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "driver/compile.h"

namespace tir2cl::driver::html {

/// Consecutive lines of TIR.
struct Excerpt {
  /// Empty for text that tir2cl printed.
  std::string file;
  /// The first line: as locations count it, and in its own file. The two differ in a folder.
  uint32_t first_line = 0;
  uint32_t first_line_in_file = 0;
  std::string text;
};

using ExcerptPtr = std::shared_ptr<const Excerpt>;

/// The text of each function of a source. A page holds only the functions that it shows, and never the weights or the
/// log lines around them.
class SourceExcerpts {
 public:
  explicit SourceExcerpts(const Source& source);

  /// The functions that hold any of these lines, in order.
  std::vector<ExcerptPtr> around(const std::set<uint32_t>& lines) const;

  /// No location in the source has a larger line.
  uint32_t last_line() const { return last_line_; }

 private:
  std::vector<ExcerptPtr> functions_;
  std::vector<uint32_t> last_lines_;
  uint32_t last_line_ = 0;
};

}  // namespace tir2cl::driver::html
