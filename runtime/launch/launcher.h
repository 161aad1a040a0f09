#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/device.h"
#include "runtime/function.h"
#include "runtime/launch/storage.h"
#include "runtime/plan/schedule.h"

namespace tir2cl::runtime {

/// Builds a function's kernels and runs its launches, in smaller groups where it has to.
class Launcher {
 public:
  /// Throws InputError if `program` lacks a kernel that the function launches.
  Launcher(Device& device, const Program& program, const FunctionPlan& function, const FunctionOptions& options);

  /// Builds what the schedule needs, and sets the arguments. The schedule must stay until the next `bind`.
  void bind(const Schedule& schedule, const std::vector<Storage>& storage);

  /// Lets go of the memory that the arguments name.
  void unbind() { sequence_ = {}; }

  /// Runs launches `first` to `first + count - 1`, and waits.
  void run(size_t first, size_t count);

  /// Runs the launches of the set-up, and waits.
  void set_up();

  /// Copies, runs the launches of one call, and copies back. After the first call this waits only once.
  RunResult call(std::span<const Copy> writes, std::span<const Copy> reads);

  /// The times of all launches of `calls` calls.
  std::vector<LaunchTime> time(size_t calls);

  const KernelInfo& kernel_info(size_t launch) const { return kernels_.at(launch)->info; }

 private:
  struct Kernel {
    KernelInfo info;
    OwnedHandle handle;
    /// The groups that it has run with.
    std::set<std::vector<uint64_t>> proven;
  };
  /// A kernel's name, and the groups that it was planned for if it is regrouped.
  using Variant = std::pair<std::string, std::vector<uint64_t>>;

  /// The launches of a call have the first positions, and those of the set-up follow.
  const ScheduledLaunch& launch_at(size_t position) const;
  bool is_call_proven() const;
  /// Chooses a launch's groups, and gives the variant that runs with them.
  Variant choose_groups(size_t launch);
  [[noreturn]] void refuse_groups(size_t launch, const std::string& limit) const;
  void build_and_bind();
  BuildRequest request_for(const Variant& variant) const;
  /// Builds one kernel, with errors that point into its file.
  KernelInfo build_alone(const Variant& variant, const Launch& step) const;
  /// Builds the variants of the launches at these positions.
  void build(const std::vector<size_t>& positions, const std::vector<Variant>& variants);
  bool is_proven(size_t launch) const;
  /// Runs one launch alone, so that a crash names its kernel and a refusal can be repaired.
  void prove(size_t launch);
  RunResult submit(const RunRequest& request, std::span<const Copy> writes = {}, std::span<const Copy> reads = {});

  Device& device_;
  const FunctionOptions& options_;
  std::string build_options_;
  std::filesystem::path origin_;
  std::map<std::string, std::string> sources_;
  std::map<Variant, Kernel> built_;
  /// The group size to stay within, for each kernel whose planned groups the driver has refused.
  std::map<std::string, uint64_t> group_limits_;

  const Schedule* schedule_ = nullptr;
  /// These two have an entry per launch.
  std::vector<LaunchRequest> requests_;
  std::vector<Kernel*> kernels_;
  OwnedHandle sequence_;
};

}  // namespace tir2cl::runtime
