#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl {

/// Several files as one text of Python, in which a comment line with its name precedes each.
class JoinedText {
 public:
  struct Part {
    std::string file;
    /// The lines of the whole text that come before the file's first.
    uint32_t offset = 0;
  };
  struct Place {
    std::string file;
    uint32_t line = 0;
  };

  /// Adds a file to `text`, which is empty or was made by this function.
  static void append(std::string& text, const std::string& file, std::string_view bytes);

  /// Finds the files in `text`. Any other text is one file called `name`.
  JoinedText(std::string_view name, std::string_view text);

  const std::vector<Part>& parts() const { return parts_; }
  /// Where a line of the whole text came from. Line 0, which is no line, stays so.
  Place place_of(uint32_t line) const;

 private:
  std::string name_;
  std::vector<Part> parts_;
};

}  // namespace tir2cl
