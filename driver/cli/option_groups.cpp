#include "driver/cli/option_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "driver/cli/terminal.h"
#include "runtime/npy.h"
#include "runtime/remote/fleet.h"
#include "runtime/text.h"
#include "runtime/weights/formats.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::driver {
namespace {

using namespace runtime;

std::pair<std::string, std::string> split_at_equals(const std::string& option, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
    throw UsageError(fmt::format("`{} {}` needs the form NAME=VALUE", option, text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Tensor read_input(const Variable& param, const std::string& value) {
  if (param.shape.empty()) {
    if (const std::optional<Scalar> literal = Scalar::parse(param.dtype, value)) return Tensor(*literal);
    if (Scalar::parse(DType::Float64, value)) {
      throw InputError(
          fmt::format("`{}` is a scalar of {}, which cannot hold {}", param.name, to_string(param.dtype), value));
    }
  }
  return load_npy(value);
}

/// Gives the inputs that have no values yet those of `file`. Says whether it gave any.
bool take_weights(const FunctionPlan& function, const Weights& file, std::vector<std::optional<Tensor>>& tensors) {
  bool is_used = false;
  for (size_t param = 0; param < tensors.size(); ++param) {
    if (function.params[param].is_result || tensors[param]) continue;
    tensors[param] = file.find(function.params[param]);
    is_used |= tensors[param].has_value();
  }
  return is_used;
}

}  // namespace

void DeviceFlags::declare(Options& options) {
  options.push_back({"--device", "TEXT",
                     "Use the first OpenCL device whose name contains TEXT; `tir2cl devices` lists them", &device});
  options.push_back({"--remote", "WHERE",
                     "Use a remote device: `adb`, `adb:SERIAL`, `adb:all`, `ssh:HOST` or `rpc://HOST:PORT/KEY`",
                     &remotes});
  options.push_back(
      {"--timeout", "SECONDS", "The time limit for each kernel build, launch, and run of the interpreter", &timeout});
}

bool DeviceFlags::is_reference() const {
  return std::ranges::equal(device, std::string_view("reference"),
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

double DeviceFlags::seconds() const {
  if (!(timeout > 0)) throw UsageError("`--timeout` needs a positive number of seconds");
  return timeout;
}

DeviceOptions DeviceFlags::reach(const std::string& remote) const {
  // In a child process a driver's crash or hang becomes an error that names the kernel.
  if (remotes.empty())
    return {.name = device, .isolated = true, .timeout_seconds = seconds(), .runner = "/proc/self/exe"};
  if (remote.empty()) throw UsageError("`--remote` needs a place, such as `adb` or `ssh:HOST`");
  return {.name = device, .remote = remote, .timeout_seconds = seconds()};
}

std::vector<DeviceOptions> DeviceFlags::all() const {
  if (remotes.empty()) return {reach("")};
  std::vector<DeviceOptions> all;
  for (const std::string& remote : remotes) {
    const remote::Fleet fleet = remote::expand(reach(remote));
    all.insert(all.end(), fleet.members.begin(), fleet.members.end());
    for (const std::string& note : fleet.notes) print_warning(note);
  }
  return all;
}

DeviceOptions DeviceFlags::one() const {
  if (remotes.size() > 1) throw UsageError("this command uses a single device, so it takes only one `--remote`");
  return remotes.empty() || remotes[0] == "adb:all" ? all().front() : reach(remotes[0]);
}

std::optional<DeviceInfo> DeviceFlags::named() const {
  if (is_reference() || (device.empty() && remotes.empty())) return std::nullopt;
  return open()->info();
}

void InputFlags::declare_tensors(Options& options) {
  options.push_back(
      {"--in", "P=FILE", "Give parameter P, by name or position, a .npy file or a scalar value", &inputs});
  options.push_back({"--weights", "FILE", "Read parameters by name from a safetensors or .npz file", &weights});
}

void InputFlags::declare(Options& options) {
  declare_tensors(options);
  options.push_back(
      {"--size", "NAME=N", "Set a symbolic size that does not follow from the shape of an input", &sizes});
  options.push_back({"--seed", "N", "The random seed for the inputs that you do not give", &seed});
}

std::vector<std::optional<Tensor>> InputFlags::given(const FunctionPlan& function, const std::string& source) const {
  std::vector<std::optional<Tensor>> tensors(function.params.size());
  for (const auto& [param, value] : parse_param_values(function, "--in", inputs))
    tensors[param] = read_input(function.params[param], value);
  std::string example;
  for (const std::string& path : weights) {
    const Weights file = load_weights(path);
    if (example.empty() && !file.names().empty())
      example = fmt::format("\nnote: `{}` has names such as `{}`", path, file.names().front());
    if (!take_weights(function, file, tensors) && weights.size() == 1)
      throw InputError(
          fmt::format("no tensor of `{}` is named for a parameter of `{}`{}", path, function.name, example));
  }
  const auto is_from_metadata = [](const Variable& param) { return param.name.starts_with("constant_"); };
  if (std::ranges::any_of(constants_without_values(function, tensors), is_from_metadata) &&
      std::filesystem::is_regular_file(source)) {
    if (std::string text = read_file(source); has_tvm_metadata(text))
      take_weights(function, Weights(std::move(text), source), tensors);
  }
  const std::vector<Variable> missing = constants_without_values(function, tensors);
  if (!weights.empty() && !missing.empty())
    throw InputError(fmt::format("the weights have no tensor for {}{}", describe_some(missing), example));
  return tensors;
}

std::vector<std::filesystem::path> InputFlags::files(std::vector<std::filesystem::path> others) const {
  others.insert(others.end(), weights.begin(), weights.end());
  return files_in(inputs, std::move(others));
}

std::vector<Variable> constants_without_values(const FunctionPlan& function,
                                               const std::vector<std::optional<Tensor>>& given) {
  std::vector<Variable> missing;
  for (size_t param = 0; param < given.size(); ++param) {
    const Variable& variable = function.params[param];
    if (variable.is_constant && variable.access != Access::None && !given[param]) missing.push_back(variable);
  }
  return missing;
}

std::string describe_some(const std::vector<Variable>& params) {
  constexpr size_t kListed = 3;
  const std::string listed = join_names(std::span(params).first(std::min(params.size(), kListed)));
  return params.size() <= kListed ? listed : fmt::format("{} and {} more", listed, params.size() - kListed);
}

Bindings InputFlags::bindings() const {
  Bindings bindings;
  for (const std::string& size : sizes) {
    const auto [name, text] = split_at_equals("--size", size);
    const std::optional<Scalar> value = Scalar::parse(DType::Int64, text);
    if (!value) throw UsageError(fmt::format("`--size {}` needs an integer", size));
    if (!bindings.emplace(name, *value).second) throw UsageError(fmt::format("`--size` gives `{}` twice", name));
  }
  return bindings;
}

std::vector<std::filesystem::path> files_in(const std::vector<std::string>& values,
                                            std::vector<std::filesystem::path> others) {
  for (const std::string& value : values) others.emplace_back(value.substr(value.find('=') + 1));
  return others;
}

std::vector<ParamValue> parse_param_values(const FunctionPlan& function, const std::string& option,
                                           const std::vector<std::string>& values) {
  std::vector<ParamValue> parsed;
  std::set<size_t> seen;
  for (const std::string& text : values) {
    auto [name, value] = split_at_equals(option, text);
    const size_t param = find_param(function, name);
    if (!seen.insert(param).second)
      throw UsageError(fmt::format("`{}` gives `{}` twice", option, function.params[param].name));
    parsed.push_back({param, std::move(value)});
  }
  return parsed;
}

}  // namespace tir2cl::driver
