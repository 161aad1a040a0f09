#include "runtime/remote/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "runtime/remote/process.h"
#include "runtime/remote/tracker.h"
#include "runtime/text.h"
#include "support/parallel.h"

namespace tir2cl::runtime::remote {
namespace {

struct Phone {
  DeviceOptions options;
  /// What makes two phones' times comparable: the maker's model, the GPU and its driver.
  std::string model;
  /// Why the phone cannot be used, if it cannot.
  std::string fault;
};

/// `adb devices -l` has a heading, and then lines such as `1f2e3d4c  device usb:1-2 product:dm1q model:SM_S911B`.
std::vector<Phone> attached_phones(const DeviceOptions& options) {
  std::vector<Phone> phones;
  std::istringstream lines(output_of({"adb", "devices", "-l"}));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string serial;
    std::string state;
    if (line.starts_with("List of") || line.starts_with('*') || !(words >> serial >> state)) continue;
    Phone& phone = phones.emplace_back(Phone{options});
    phone.options.remote = "adb:" + serial;
    if (state != "device") phone.fault = fmt::format("adb says `{}`", trim(line.substr(serial.size())));
    for (std::string word; words >> word;) {
      if (word.starts_with("model:")) phone.model = word.substr(word.find(':') + 1) + ", ";
    }
  }
  return phones;
}

void identify(Phone& phone) {
  if (!phone.fault.empty()) return;
  try {
    const DeviceInfo device = open_device(phone.options)->info();
    phone.model += fmt::format("{}, driver {}", device.name, device.driver);
  } catch (const DeviceError& error) {
    phone.fault = error.what();
  }
}

Fleet phones_of_one_model(const DeviceOptions& options) {
  std::vector<Phone> phones = attached_phones(options);
  parallel_for(
      phones.size(), [&](size_t i) { identify(phones[i]); }, phones.size());
  const auto peers = [&](const Phone& phone) {
    return phone.fault.empty() ? std::ranges::count(phones, phone.model, &Phone::model) : 0;
  };
  const auto commonest = std::ranges::max_element(phones, {}, peers);
  Fleet fleet;
  for (const Phone& phone : phones) {
    if (phone.fault.empty() && phone.model == commonest->model) {
      fleet.members.push_back(phone.options);
    } else {
      const std::string reason =
          phone.fault.empty() ? fmt::format("it is another model ({})", phone.model) : phone.fault;
      fleet.notes.push_back(fmt::format("`{}` is left out: {}", phone.options.remote, reason));
    }
  }
  if (!fleet.members.empty()) return fleet;
  throw DeviceError("`adb:all` finds no phone to use" +
                    join(fleet.notes, "", [](const std::string& note) { return "\nnote: " + note; }));
}

}  // namespace

Fleet expand(const DeviceOptions& options) {
  if (options.remote == "adb:all") return phones_of_one_model(options);
  const size_t count = is_tracker(options.remote) ? std::max<size_t>(count_free_servers(options), 1) : 1;
  return {std::vector(count, options)};
}

}  // namespace tir2cl::runtime::remote
