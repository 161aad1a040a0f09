#include <fmt/core.h>

#include <chrono>
#include <map>

#include "driver/cli/adreno_report.h"
#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "runtime/opencl/disassembly.h"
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

/// The largest work-group of fixed size that the plan launches the kernel with, or 0.
uint64_t planned_group_size(const Plan& plan, const std::string& kernel) {
  uint64_t largest = 0;
  for (const FunctionPlan& function : plan.functions) {
    for (const Launch* launch : launches_in(function)) {
      if (launch->kernel != kernel || launch->local.empty()) continue;
      uint64_t size = 1;
      for (const SizeExpr& extent : launch->local) size *= extent.op == SizeExpr::Number ? extent.number : 0;
      largest = std::max(largest, size);
    }
  }
  return largest;
}

class DisasmCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "A file or folder of TIR, or any OpenCL source in a .cl file", &path_});
    options.push_back({"-o,--output", "FILE",
                       "Write here; several raw binaries go to a file each, named after its kernel", &output_});
    options.push_back({"--format",
                       "FORMAT",
                       "The kind of code to show; `auto` picks the lowest level that is available",
                       &format_,
                       {"auto", "asm", "ptx", "sass", "binary"}});
    options.push_back({"--kernel", "NAME", "Show only this kernel", &kernel_});
    options.push_back({"--summary", "",
                       "With --target, show each kernel's register and instruction counts, but no assembly",
                       &summary_});
    options.push_back({"--json", "", "With --target, print those counts as JSON", &json_});
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    if (!program_.target.empty() && device_.device.empty() && device_.remotes.empty()) return show_adreno_code();
    if (summary_ || json_) throw UsageError("`--summary` and `--json` are for `--target`, without a device");
    const std::shared_ptr<Device> device = device_.open();
    const Program program = load(device->info());
    std::vector<Listing> listings;
    for (const ProgressBar progress; const auto& [name, source] : program.kernels) {
      progress.monitor().progress(listings.size(), program.kernels.size(), name);
      listings.push_back(list(*device, {name, source, program.plan.build_options, {}, false}));
    }
    write(listings);
    return 0;
  }

 private:
  /// The kernels that are asked for. A `.cl` file needs no plan and no delimiter lines here.
  Program load(const std::optional<DeviceInfo>& device) const {
    Program program;
    if (!is_opencl_path(path_) || !program_.function.empty() || std::filesystem::exists(plan_path(path_))) {
      program = program_.load(path_, device).program;
      if (!is_opencl_path(path_) || !program_.function.empty()) program.kernels = launched_kernels(program);
    } else {
      program = {parse_file(path_, split_kernels), {.build_options = program_.build_options}};
    }
    if (program.kernels.empty() && is_opencl_path(path_)) program.kernels = {{kernel_, read_file(path_)}};
    std::erase_if(program.kernels,
                  [&](const KernelSource& kernel) { return !kernel_.empty() && kernel.name != kernel_; });
    if (program.kernels.empty())
      throw InputError(fmt::format("`{}` has no kernel{}", path_, kernel_.empty() ? "" : " `" + kernel_ + "`"));
    return program;
  }

  int show_adreno_code() const {
    if (format_ != "auto" && format_ != "asm") throw UsageError("`--target` gives only the format `asm`");
    const Program program = load(std::nullopt);
    const codegen::Target target = program_.compile_options().codegen.target;
    adreno::MesaCompiler mesa(target, device_.seconds());
    AdrenoReport report{target.name, mesa.version(), mesa.model()};
    for (const ProgressBar progress; const KernelSource& kernel : program.kernels) {
      progress.monitor().progress(report.kernels.size(), program.kernels.size(), kernel.name);
      report.kernels.push_back(
          {mesa.compile(kernel, program.plan.build_options), planned_group_size(program.plan, kernel.name)});
    }
    print_or_save(
        {output_, json_ ? to_json(report) : to_text(report, !summary_), json_ ? FileKind::Json : FileKind::Source},
        program_.inputs({path_}));
    return 0;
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
  bool summary_ = false;
  bool json_ = false;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_disasm_command() { return std::make_unique<DisasmCommand>(); }

}  // namespace tir2cl::driver
