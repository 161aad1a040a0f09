#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "driver/check/bench.h"
#include "driver/check/diff.h"
#include "driver/tune.h"

/// The page of `--html`, which docs/report.md describes.
namespace tir2cl::driver::html {

struct Request {
  /// Empty if no page is wanted.
  std::filesystem::path path;
  /// Files that must not be overwritten, besides those that the implementations were read from.
  std::vector<std::filesystem::path> inputs = {};
  /// The `tir2cl-runner` that hosts Mesa. Empty: the one beside this program, or on the PATH.
  std::string runner = {};
};

/// A page that is still to be written. Each `write` gives the sentences of `save_files`, and does nothing without a
/// path.
///
/// Writing compiles the functions again, and measures on the device. What cannot be measured is left out, and the page
/// says why.
class Report {
 public:
  /// Call this before the work starts, since it refuses a bad path. The sides must outlive it.
  Report(Request request, std::vector<const Implementation*> sides);

  /// The results of `bench`, before `with_own_lines`.
  [[nodiscard]] std::vector<std::string> write(std::span<const BenchResult> results, const DevicePtr& device,
                                               const BenchOptions& options, const Monitor& monitor = {}) const;

  /// The results of `diff`, likewise. It times the kernels of both sides, unless a side has no defined result.
  [[nodiscard]] std::vector<std::string> write(std::span<const DiffResult> results, const DevicePtr& device,
                                               const DiffOptions& options, const Monitor& monitor = {}) const;

  /// A search's results. It times the plain kernels and the winners, until `monitor` cancels. The page is written
  /// even then.
  [[nodiscard]] std::vector<std::string> write(const Tuned& tuned, const TuneOptions& options,
                                               const Monitor& monitor = {}) const;

 private:
  Request request_;
  std::vector<const Implementation*> sides_;
};

}  // namespace tir2cl::driver::html
