#include "runtime/launch/launcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/c_string.h"
#include "runtime/launch/device_limits.h"
#include "runtime/launch/regrouping.h"
#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

/// The `#line` directive that gives `source` its place in the file `origin`, or nothing if it is not there.
std::string line_directive(const std::filesystem::path& origin, std::string_view source) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(origin, ignored)) return {};
  const std::string text = read_file(origin);
  const size_t start = text.find(source);
  if (start == std::string::npos) return {};
  const auto line = std::ranges::count(std::string_view(text).substr(0, start), '\n') + 1;
  return fmt::format("#line {} {}\n", line, c_string(origin.string()));
}

}  // namespace

Launcher::Launcher(Device& device, const Program& program, const FunctionPlan& function, const FunctionOptions& options)
    : device_(device), options_(options), build_options_(program.plan.build_options), origin_(program.origin) {
  if (!options.extra_build_options.empty())
    build_options_ += (build_options_.empty() ? "" : " ") + options.extra_build_options;
  for (const Launch* launch : launches_in(function)) {
    if (!sources_.contains(launch->kernel))
      sources_[launch->kernel] = find_kernel(program.kernels, launch->kernel).source;
  }
}

void Launcher::bind(const Schedule& schedule, const std::vector<Storage>& storage) {
  schedule_ = &schedule;
  requests_.clear();
  while (requests_.size() < schedule.launches.size() + schedule.set_up.size()) {
    const ScheduledLaunch& launch = launch_at(requests_.size());
    check_arguments(device_.info(), schedule, launch);
    LaunchRequest& request = requests_.emplace_back();
    request.global = launch.global;
    for (const auto& arg : launch.args) {
      if (const auto* scalar = std::get_if<Scalar>(&arg)) {
        request.args.emplace_back(*scalar);
      } else {
        request.args.emplace_back(storage[std::get<size_t>(arg)].handle());
      }
    }
  }
  build_and_bind();
}

const ScheduledLaunch& Launcher::launch_at(size_t position) const {
  const size_t count = schedule_->launches.size();
  return position < count ? schedule_->launches[position] : schedule_->set_up[position - count];
}

Launcher::Variant Launcher::choose_groups(size_t index) {
  const ScheduledLaunch& launch = launch_at(index);
  const std::string& name = launch.step->kernel;
  const auto learnt = group_limits_.find(name);
  const uint64_t limit = learnt != group_limits_.end() ? learnt->second : UINT64_MAX;
  std::string exceeded = exceeded_group_limit(device_.info(), launch.local);
  if (group_size(launch.local) > limit)
    exceeded = fmt::format("as built for `{}` it allows {}", device_.info().name, limit);
  if (exceeded.empty()) {
    requests_[index].local = launch.local;
    return {name, {}};
  }
  if (!can_regroup(*launch.step, sources_.at(name))) refuse_groups(index, exceeded);
  requests_[index].local = fit_group(device_.info(), launch, limit);
  return {name, launch.local};
}

void Launcher::refuse_groups(size_t index, const std::string& limit) const {
  const ScheduledLaunch& launch = launch_at(index);
  const std::string shape = launch.local.size() > 1 ? fmt::format(" ({})", join_numbers(launch.local, " x ")) : "";
  throw DeviceError(
      fmt::format("{} asks for work-groups of {}{}, but {}\nnote: only a kernel without barriers or local memory, "
                  "whose step in the plan has `regroup`, is given smaller groups",
                  describe(*launch.step), group_size(launch.local), shape, limit));
}

void Launcher::build_and_bind() {
  // Nothing may run with half of the old binding, should this throw.
  unbind();
  std::vector<Variant> variants;
  std::vector<size_t> unbuilt;
  std::set<Variant> seen;
  for (size_t index = 0; index < requests_.size(); ++index) {
    const Variant& variant = variants.emplace_back(choose_groups(index));
    if (!built_.contains(variant) && seen.insert(variant).second) unbuilt.push_back(index);
  }
  build(unbuilt, variants);

  kernels_.clear();
  for (size_t index = 0; index < requests_.size(); ++index) {
    requests_[index].kernel = kernels_.emplace_back(&built_.at(variants[index]))->info.handle;
  }
  sequence_ = {device_, device_.bind(requests_)};
}

BuildRequest Launcher::request_for(const Variant& variant) const {
  const auto& [name, planned] = variant;
  BuildRequest request{name, sources_.at(name), build_options_, {}, options_.cache};
  if (!planned.empty()) {
    request.source.insert(0, regroup_prelude(planned));
  } else if (const auto binary = options_.precompiled.find(name); binary != options_.precompiled.end()) {
    if (binary->second.suits(request.source, request.options)) request.binary = binary->second.binary;
  }
  return request;
}

KernelInfo Launcher::build_alone(const Variant& variant, const Launch& step) const {
  BuildRequest request = request_for(variant);
  try {
    return device_.build(request);
  } catch (const InputError&) {
    check_types(device_.info(), step, request.source);
    // Only now does the source get its place in the file: as part of the cache's key, that would have an edit to one
    // kernel recompile all those below it.
    const std::string& source = sources_.at(variant.first);
    if (const std::string directive = line_directive(origin_, source); !directive.empty() && request.binary.empty()) {
      request.source = directive + source;
      device_.release(device_.build(request).handle);
    }
    throw;
  }
}

void Launcher::build(const std::vector<size_t>& positions, const std::vector<Variant>& variants) {
  std::vector<KernelInfo> infos;
  if (positions.size() > 1) {
    std::vector<BuildRequest> requests;
    requests.reserve(positions.size());
    for (const size_t position : positions) requests.push_back(request_for(variants[position]));
    try {
      infos = device_.build_all(requests);
    } catch (const InputError&) {
      // Building them one by one finds the kernel to blame.
    }
  }
  std::vector<Kernel> fresh(positions.size());
  for (size_t at = 0; at < positions.size(); ++at) {
    fresh[at].info = infos.empty() ? build_alone(variants[positions[at]], *launch_at(positions[at]).step) : infos[at];
    fresh[at].handle = {device_, fresh[at].info.handle};
  }
  for (size_t at = 0; at < positions.size(); ++at) {
    check_local_memory(device_.info(), *launch_at(positions[at]).step, fresh[at].info);
    built_[variants[positions[at]]] = std::move(fresh[at]);
  }
}

bool Launcher::is_proven(size_t launch) const { return kernels_[launch]->proven.contains(requests_[launch].local); }

void Launcher::prove(size_t launch) {
  // NVIDIA's driver launches groups well above the limit that it reports for a kernel, so only a refusal counts.
  while (device_.run({sequence_.get(), launch, 1}).group_refused) {
    const Launch& step = *launch_at(launch).step;
    const uint64_t limit = kernels_[launch]->info.max_group_size;
    if (limit == 0 || limit >= group_size(requests_[launch].local)) {
      throw DeviceError(
          fmt::format("clEnqueueNDRangeKernel refuses work-groups of [{}] for {}, though its limit is {}\n"
                      "help: a `reqd_work_group_size` in the source must equal `local` in the plan",
                      join_numbers(requests_[launch].local, ", "), describe(step), limit));
    }
    group_limits_[step.kernel] = limit;
    build_and_bind();
  }
  kernels_[launch]->proven.insert(requests_[launch].local);
}

RunResult Launcher::submit(const RunRequest& request, std::span<const Copy> writes, std::span<const Copy> reads) {
  RunResult result = writes.empty() && reads.empty() ? device_.run(request) : device_.call(writes, request, reads);
  if (result.group_refused) throw DeviceError("clEnqueueNDRangeKernel refuses work-groups that it took before");
  return result;
}

void Launcher::run(size_t first, size_t count) {
  if (sequence_.get() == 0) build_and_bind();
  if (first > requests_.size() || count > requests_.size() - first) throw InputError("the schedule has no such launch");
  for (const size_t end = first + count; first < end;) {
    size_t proven = 0;
    while (first + proven < end && is_proven(first + proven)) ++proven;
    if (proven == 0) {
      prove(first++);
    } else {
      submit({sequence_.get(), first, proven});
      first += proven;
    }
  }
}

void Launcher::set_up() { run(schedule_->launches.size(), schedule_->set_up.size()); }

bool Launcher::is_call_proven() const {
  if (sequence_.get() == 0) return false;
  for (size_t launch = 0; launch < schedule_->launches.size(); ++launch) {
    if (!is_proven(launch)) return false;
  }
  return true;
}

RunResult Launcher::call(std::span<const Copy> writes, std::span<const Copy> reads) {
  if (!schedule_->launches.empty() && is_call_proven())
    return submit({sequence_.get(), 0, schedule_->launches.size()}, writes, reads);
  for (const Copy& copy : writes) device_.write(copy.memory, copy.bytes);
  run(0, schedule_->launches.size());
  for (const Copy& copy : reads) device_.read(copy.memory, copy.bytes);
  return {};
}

std::vector<LaunchTime> Launcher::time(size_t calls) {
  if (!is_call_proven()) run(0, schedule_->launches.size());
  return submit({sequence_.get(), 0, schedule_->launches.size(), calls, true}).times;
}

}  // namespace tir2cl::runtime
