#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/cli/command.h"
#include "runtime/arguments.h"
#include "runtime/device.h"

namespace tir2cl::driver {

/// --device, --remote and --timeout.
struct DeviceFlags {
  std::string device;
  std::vector<std::string> remotes;
  double timeout = runtime::DeviceOptions().timeout_seconds;

  void declare(Options& options);
  /// The value of --timeout. Throws UsageError unless it is positive.
  double seconds() const;

  /// Whether the user asked for the interpreter, which is no `runtime::Device`.
  bool is_reference() const;
  /// One entry per device that the remotes stand for, or one for this machine. It asks adb and trackers each time.
  std::vector<runtime::DeviceOptions> all() const;
  /// One device of the only remote. Throws UsageError for several remotes.
  runtime::DeviceOptions one() const;
  std::shared_ptr<runtime::Device> open() const { return runtime::open_device(one()); }
  /// The device to generate for, if the flags name one.
  std::optional<runtime::DeviceInfo> named() const;

 private:
  runtime::DeviceOptions reach(const std::string& remote) const;
};

/// --in, --weights, --size and --seed.
struct InputFlags {
  std::vector<std::string> inputs;
  std::vector<std::string> weights;
  std::vector<std::string> sizes;
  int64_t seed = 0;

  void declare(Options& options);
  /// Only --in and --weights.
  void declare_tensors(Options& options);
  /// The tensors of --in and --weights, with an entry per parameter. The file at `source` serves as weights too, if it
  /// holds the values of its constants. Throws InputError if --weights leaves a constant without values.
  std::vector<std::optional<runtime::Tensor>> given(const runtime::FunctionPlan& function,
                                                    const std::string& source) const;
  /// `others`, and the files that the flags name.
  std::vector<std::filesystem::path> files(std::vector<std::filesystem::path> others) const;
  /// The values of --size.
  runtime::Bindings bindings() const;
};

/// The constant parameters that the function reads, and for which `given` has no tensor.
std::vector<runtime::Variable> constants_without_values(const runtime::FunctionPlan& function,
                                                        const std::vector<std::optional<runtime::Tensor>>& given);

/// As in "`w1`, `w2`, `w3` and 39 more".
std::string describe_some(const std::vector<runtime::Variable>& params);

/// The two sides of an option's `P=VALUE`.
struct ParamValue {
  size_t param = 0;
  std::string value;
};

/// Reads the values of an option such as `--out`. Throws UsageError for one without `=`, or a parameter given twice.
std::vector<ParamValue> parse_param_values(const runtime::FunctionPlan& function, const std::string& option,
                                           const std::vector<std::string>& values);

/// `others`, and the files that an option's `P=FILE` values name.
std::vector<std::filesystem::path> files_in(const std::vector<std::string>& values,
                                            std::vector<std::filesystem::path> others = {});

}  // namespace tir2cl::driver
