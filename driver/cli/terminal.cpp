#include "driver/cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace tir2cl::driver {
namespace {

/// Names and messages quote the input, which must not be able to command the terminal.
std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) result += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? '?' : c;
  return result;
}

void print_message(Style style, std::string_view label, std::string_view text) {
  std::fflush(stdout);
  std::fputs(fmt::format("tir2cl: {} {}\n", styled(stderr, style, label), printable(text)).c_str(), stderr);
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

bool wants_colour(std::FILE* stream) {
  const char* declined = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return is_terminal(stream) && (declined == nullptr || *declined == 0) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string styled(std::FILE* stream, Style style, std::string_view text) {
  constexpr std::array kCodes{"1", "1;31", "1;32", "1;33"};
  return wants_colour(stream) ? fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(style)), printable(text))
                              : printable(text);
}

void print_error(std::string_view text) { print_message(Style::Red, "error:", text); }

void print_warning(std::string_view text) { print_message(Style::Yellow, "warning:", text); }

/// A thread of its own does the printing, since one step of the work, such as a driver's build, may take minutes.
class ProgressBar::Ticker {
 public:
  void count(size_t done, size_t total, std::string_view label) {
    const std::lock_guard lock(mutex_);
    if (total > 1) percent_ = 100 * done / total;
    forget(label);
    counted_ = label;
  }

  void begin(std::string_view name, std::string_view step) {
    const std::lock_guard lock(mutex_);
    forget(name);
    unfinished_.emplace_back(name, step);
  }

  void interject(const std::function<void()>& print) {
    const std::lock_guard lock(mutex_);
    erase();
    print();
    std::fflush(stdout);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void forget(std::string_view name) {
    std::erase_if(unfinished_, [&](const auto& each) { return each.first == name; });
  }

  /// The latest step of what is still being worked on.
  std::string label() const {
    if (unfinished_.empty()) return printable(counted_);
    return printable(fmt::format("{}: {}", unfinished_.back().first, unfinished_.back().second));
  }

  void tick(const std::stop_token& stop) {
    const std::chrono::milliseconds interval(is_terminal_ ? 250 : 5000);
    const Clock::time_point start = Clock::now();
    std::unique_lock lock(mutex_);
    while (!std::condition_variable_any().wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
      const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
      is_terminal_ ? draw(seconds) : log(seconds);
    }
    erase();
  }

  void draw(int64_t seconds) {
    constexpr size_t kWidth = 20;
    const std::string bar =
        percent_ ? fmt::format("[{:<{}}] {}% ", std::string(kWidth * *percent_ / 100, '#'), kWidth, *percent_) : "";
    erase();
    // A line that wraps could not be erased.
    std::fputs(fmt::format("{:.79}", fmt::format("{}{} s  {}", bar, seconds, label())).c_str(), stderr);
    is_drawn_ = true;
  }

  void log(int64_t seconds) const {
    const std::string share = percent_ ? fmt::format(", {}%", *percent_) : "";
    std::fputs(
        fmt::format("tir2cl: progress: {} s{}{}{}\n", seconds, share, label().empty() ? "" : ", ", label()).c_str(),
        stderr);
  }

  void erase() {
    if (std::exchange(is_drawn_, false)) std::fputs("\r\x1b[K", stderr);
  }

  const bool is_terminal_ = is_terminal(stderr);
  std::mutex mutex_;
  /// Nothing while the work has only one part.
  std::optional<size_t> percent_;
  std::string counted_;
  /// Names, each with its step.
  std::vector<std::pair<std::string, std::string>> unfinished_;
  bool is_drawn_ = false;
  std::jthread thread_{[this](const std::stop_token& stop) { tick(stop); }};
};

ProgressBar::ProgressBar()
    : ticker_(std::make_unique<Ticker>()),
      monitor_{.progress = std::bind_front(&Ticker::count, ticker_.get()),
               .activity = std::bind_front(&Ticker::begin, ticker_.get())} {}

ProgressBar::~ProgressBar() = default;

void ProgressBar::interject(const std::function<void()>& print) const { ticker_->interject(print); }

void save(std::vector<SavedFile> files, const std::vector<std::filesystem::path>& inputs) {
  for (const std::string& note : save_files(std::move(files), inputs)) print_warning(note);
}

void print_or_save(SavedFile file, const std::vector<std::filesystem::path>& inputs) {
  if (is_standard_output(file.path)) return fmt::print("{}", file.contents);
  save({std::move(file)}, inputs);
}

}  // namespace tir2cl::driver
