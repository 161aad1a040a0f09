#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "driver/saving.h"
#include "support/monitor.h"

namespace tir2cl::driver {

bool is_terminal(std::FILE* stream);

/// Whether `stream` is a terminal whose user has not declined colour through NO_COLOR or TERM=dumb.
bool wants_colour(std::FILE* stream);

enum class Style { Bold, Red, Green, Yellow };

/// `text` without its control characters, in that style if `stream` wants colour.
std::string styled(std::FILE* stream, Style style, std::string_view text);

/// Writes `tir2cl: error: text` to standard error, or the like for a warning.
void print_error(std::string_view text);
void print_warning(std::string_view text);

/// Shows on standard error, while it lives, how far the work that has its monitor has come. A terminal gets one line
/// that is redrawn, and a log gets a line every five seconds. Work that is soon over shows nothing.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  const Monitor& monitor() const { return monitor_; }

  /// Calls `print` with the bar out of the way, and flushes what it has printed.
  void interject(const std::function<void()>& print) const;

 private:
  class Ticker;
  std::unique_ptr<Ticker> ticker_;
  Monitor monitor_;
};

/// Whether the value of `-o` asks for standard output.
inline bool is_standard_output(const std::string& output) { return output.empty() || output == "-"; }

/// `save_files`, with a warning for each older file that it keeps.
void save(std::vector<SavedFile> files, const std::vector<std::filesystem::path>& inputs = {});

/// The same for one file whose path is the value of `-o`, which may ask for standard output.
void print_or_save(SavedFile file, const std::vector<std::filesystem::path>& inputs);

}  // namespace tir2cl::driver
