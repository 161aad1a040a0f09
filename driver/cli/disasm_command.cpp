#include <fmt/core.h>

#include <chrono>
#include <map>

#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "runtime/disassembly.h"
#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::driver {
namespace {

using namespace runtime;

const std::map<std::string, CodeFormat>& formats() {
  static const std::map<std::string, CodeFormat> formats{{"asm", CodeFormat::Assembly},
                                                         {"ptx", CodeFormat::Ptx},
                                                         {"sass", CodeFormat::Sass},
                                                         {"binary", CodeFormat::Binary}};
  return formats;
}

/// One program as the driver built it.
struct Listing {
  std::string name;
  /// Comment lines on its kernels' resources.
  std::string summary;
  CodeFormat format;
  std::string code;
};

std::string hex_dump(std::string_view bytes) {
  constexpr size_t kPerLine = 32;
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kPerLine) {
    const auto digits = [](unsigned char byte) { return fmt::format("{:02x}", byte); };
    text += fmt::format("{:08x}: {}\n", at, join(bytes.substr(at, kPerLine), " ", digits));
  }
  return text;
}

std::string as_comment(std::string_view text) {
  std::string comment = "// ";
  for (const char c : text) comment += c == '\n' ? std::string("\n// ") : std::string(1, c);
  return text.empty() ? "" : comment + "\n";
}

std::string summarise(const std::string& name, const KernelInfo& kernel) {
  return fmt::format(
      "// kernel {}: work-groups of up to {}, in multiples of {}; {} bytes of local memory, {} of private\n", name,
      kernel.max_group_size, kernel.preferred_group_multiple, kernel.local_memory_bytes, kernel.private_memory_bytes);
}

class DisasmCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "TIR, or any OpenCL source in a .cl file", &path_});
    options.push_back(
        {"-o,--output", "FILE", "Write here; each of several raw binaries gets its kernel's name added", &output_});
    options.push_back({"--format",
                       "FORMAT",
                       "By default, the nearest to the hardware that can be had",
                       &format_,
                       {"auto", "asm", "ptx", "sass", "binary"}});
    options.push_back({"--kernel", "NAME", "Only this kernel", &kernel_});
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    const std::shared_ptr<Device> device = device_.open();
    std::vector<Listing> listings;
    for (const BuildRequest& request : requests(device->info())) listings.push_back(list(*device, request));
    if (listings.empty())
      throw InputError(fmt::format("`{}` has no kernel{}", path_, kernel_.empty() ? "" : " `" + kernel_ + "`"));
    write(listings);
    return 0;
  }

 private:
  /// A `.cl` file needs no plan and no delimiter lines here.
  std::vector<BuildRequest> requests(const DeviceInfo& device) const {
    std::vector<KernelSource> kernels;
    std::string options = program_.build_options;
    if (!is_opencl_path(path_) || !program_.function.empty() || std::filesystem::exists(plan_path(path_))) {
      const Program program = program_.load(path_, device).program;
      kernels = is_opencl_path(path_) && program_.function.empty() ? program.kernels : launched_kernels(program);
      options = program.plan.build_options;
    } else {
      kernels = parse_file(path_, split_kernels);
    }
    if (kernels.empty() && is_opencl_path(path_)) kernels = {{kernel_, read_file(path_)}};
    std::vector<BuildRequest> requests;
    for (const auto& [name, source] : kernels) {
      if (kernel_.empty() || name == kernel_) requests.push_back({name, source, options, {}, false});
    }
    return requests;
  }

  Listing list(Device& device, BuildRequest request) const {
    if (device.info().has_extension("cl_nv_compiler_options")) {
      // NVIDIA's driver logs registers and spills when asked to, but not for a source that is in its own cache.
      request.options += " -cl-nv-verbose";
      request.source += fmt::format("\n// {}\n", std::chrono::system_clock::now().time_since_epoch().count());
    }
    const KernelInfo built = device.build(request);
    const OwnedHandle owned(device, built.handle);
    const std::vector<std::string> names = request.kernel.empty() ? built.program_kernels : std::vector{request.kernel};
    request.binary = device.binary(built.handle);

    Listing listing{names.at(0), summarise(names[0], built)};
    for (size_t index = 1; index < names.size(); ++index) {
      request.kernel = names[index];
      const KernelInfo other = device.build(request);
      device.release(other.handle);
      listing.summary += summarise(names[index], other);
    }
    listing.summary += as_comment(built.log);
    listing.format = format_ == "auto" ? best_format(device.info(), request.binary) : formats().at(format_);
    listing.code = disassemble(device.info(), request.binary, listing.format);
    return listing;
  }

  void write(const std::vector<Listing>& listings) const {
    std::string text;
    std::vector<SavedFile> files;
    for (const Listing& listing : listings) {
      text += listing.summary;
      if (listing.format != CodeFormat::Binary) {
        text += listing.code + "\n";
      } else if (output_.empty()) {
        text += fmt::format("// the driver's binary; `-o FILE` saves its bytes\n{}\n", hex_dump(listing.code));
      } else {
        std::filesystem::path path = output_;
        if (listings.size() > 1) path.replace_extension("." + listing.name + path.extension().string());
        files.push_back({path, listing.code, FileKind::Binary});
      }
    }
    if (files.empty() && !output_.empty()) {
      files.push_back({output_, text, FileKind::Source});
    } else {
      fmt::print("{}", text);
    }
    save(std::move(files), program_.inputs({path_}));
  }

  std::string path_;
  std::string output_;
  std::string format_ = "auto";
  std::string kernel_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_disasm_command() { return std::make_unique<DisasmCommand>(); }

}  // namespace tir2cl::driver
