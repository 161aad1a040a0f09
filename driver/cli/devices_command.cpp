#include <fmt/core.h>

#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/terminal.h"
#include "runtime/device_profile.h"
#include "runtime/text.h"

namespace tir2cl::driver {
namespace {

using namespace runtime;

std::string to_text(const DeviceInfo& device, const std::string& remote) {
  const auto yes_no = [](bool has) { return has ? "yes" : "no"; };
  const std::string images =
      device.images ? fmt::format("{} x {}, {} layers", device.max_image[0], device.max_image[1], device.max_image[2])
                    : "none";
  return fmt::format(
      "{}{}\n"
      "  kind         {}, {} compute units\n"
      "  version      {}\n"
      "  driver       {}\n"
      "  floats       float16 {}, float64 {}\n"
      "  work-groups  {} work-items, within {}; {} KiB of local memory\n"
      "  images       {}\n"
      "  memory       {} MiB, {} MiB in one piece\n",
      styled(stdout, Style::Bold, device.name), remote.empty() ? "" : " (" + remote + ")",
      device.is_gpu ? "GPU" : "not a GPU", device.compute_units, device.version, device.driver,
      yes_no(device.has_native_half()), yes_no(device.fp64), device.max_group_size,
      join_numbers(device.max_group_extents, " x "), device.local_memory_bytes >> 10, images,
      device.global_memory_bytes >> 20, device.max_allocation_bytes >> 20);
}

class DevicesCommand : public Command {
 public:
  void declare(Options& options) override {
    device_.declare(options);
    options.push_back({"--json", "", "Print JSON", &json_});
    options.push_back({"-o,--output", "FILE", "Save one device's profile, for `--target FILE`", &output_});
  }

  int run() override {
    if (!output_.empty()) {
      const DeviceOptions where = device_.one();
      const std::string profile = to_profile(open_device(where)->info(), where.remote);
      print_or_save({output_, profile, FileKind::Json}, {});
      return 0;
    }
    std::vector<std::string> entries;
    for (const DeviceOptions& where : device_.all()) {
      for (const DeviceInfo& device :
           where.name.empty() ? list_devices(where) : std::vector{open_device(where)->info()}) {
        entries.push_back(json_ ? to_profile(device, where.remote) : to_text(device, where.remote));
      }
    }
    const auto same = [](const std::string& entry) { return entry; };
    fmt::print("{}", json_ ? "[" + join(entries, ",", same) + "]\n" : join(entries, "\n", same));
    return 0;
  }

 private:
  DeviceFlags device_;
  bool json_ = false;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace tir2cl::driver
