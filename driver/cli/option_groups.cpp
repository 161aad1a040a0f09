#include "driver/cli/option_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "driver/cli/terminal.h"
#include "runtime/npy.h"
#include "runtime/remote/fleet.h"
#include "support/error.h"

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

}  // namespace

void DeviceFlags::declare(Options& options) {
  options.push_back(
      {"--device", "TEXT", "The first device whose name holds TEXT; by default a GPU, else any", &device});
  options.push_back({"--remote", "WHERE",
                     "Use the devices of `adb`, `adb:SERIAL`, `adb:all`, `ssh:HOST` or `rpc://HOST:PORT/KEY`",
                     &remotes});
  options.push_back(
      {"--timeout", "SECONDS", "The limit on one build or launch, or one run of the interpreter", &timeout});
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
  if (remotes.size() > 1) throw UsageError("this command uses one device, and so one `--remote`");
  return remotes.empty() || remotes[0] == "adb:all" ? all().front() : reach(remotes[0]);
}

std::optional<DeviceInfo> DeviceFlags::named() const {
  if (is_reference() || (device.empty() && remotes.empty())) return std::nullopt;
  return open()->info();
}

void InputFlags::declare(Options& options) {
  options.push_back(
      {"--in", "P=FILE", "A .npy file, or a scalar's value, for the parameter with name or position P", &inputs});
  options.push_back({"--size", "NAME=N", "A symbolic size that no input gives", &sizes});
  options.push_back({"--seed", "N", "The seed for inputs that are not given", &seed});
}

std::vector<std::optional<Tensor>> InputFlags::given(const FunctionPlan& function) const {
  std::vector<std::optional<Tensor>> tensors(function.params.size());
  for (const auto& [param, value] : parse_param_values(function, "--in", inputs))
    tensors[param] = read_input(function.params[param], value);
  return tensors;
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

Arguments InputFlags::arguments(const FunctionPlan& function) const {
  return complete_arguments(function, given(function), bindings(), seed);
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
