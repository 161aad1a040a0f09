#include "driver/report/sides.h"

#include <algorithm>

#include "driver/check/request.h"
#include "driver/preparing.h"

namespace tir2cl::driver::html {

SideMaker::SideMaker(Implementation implementation, DevicePtr device)
    : implementation_(std::move(implementation)),
      device_(std::move(device)),
      options_(device_ ? implementation_.compile_options(device_->info()) : implementation_.options),
      source_(implementation_.source),
      records_(options_.records.empty() || implementation_.kernels ? tune::Records()
                                                                   : tune::Records::load(options_.records)),
      timed_(implementation_) {}

Side SideMaker::compile(const std::string& function, std::optional<Winner> winner) const {
  try {
    return {implementation_.kernels ? trace_opencl(function)
                                    : trace_tir(*implementation_.find(function), std::move(winner))};
  } catch (const ir::ProgramError& error) {
    return {.why_no_times = std::string("the function does not compile: ") + error.what()};
  }
}

TracedProgram SideMaker::trace_tir(const ir::Function& function, std::optional<Winner> winner) const {
  if (!winner) {
    const tune::Record* record = find_record(records_, function, options_);
    winner = {record != nullptr ? record->tir : ""};
  }
  return trace(function, source_, options_, *winner);
}

/// Where there is TIR too, a kernel is linked to it if compiling gives the same text. Any other kernel stands beside
/// the whole function.
TracedProgram SideMaker::trace_opencl(const std::string& function) const {
  TracedProgram given{implementation_.program(function, {})};
  given.kernels.resize(given.program.kernels.size());
  const ir::Function* tir = implementation_.find(function);
  if (tir == nullptr) return given;
  TracedProgram ours;
  try {
    ours = trace_tir(*tir, {});
  } catch (const ir::ProgramError&) {
    // The given kernels run all the same.
  }
  for (size_t i = 0; i < given.kernels.size(); ++i) {
    const size_t same =
        std::ranges::find(ours.program.kernels, given.program.kernels[i]) - ours.program.kernels.begin();
    given.kernels[i] =
        same < ours.kernels.size() ? ours.kernels[same] : KernelTrace{.source = source_.around({tir->location.line})};
  }
  return given;
}

void SideMaker::time(const std::string& function, const BenchOptions& options, const Monitor& monitor, Side& side) {
  if (side.code.program.plan.functions.empty()) return;
  const ir::Function* tir = implementation_.find(function);
  timed_.functions = tir != nullptr ? std::vector{*tir} : std::vector<ir::Function>();
  timed_.options.function = function;
  timed_.kernels = side.code.program;
  try {
    take_times(bench(timed_, {&device_, 1}, options, monitor).at(0), options.inputs, side);
  } catch (const DeviceError& error) {
    side.why_no_times = error.what();
  } catch (const InputError& error) {
    side.why_no_times = error.what();
  }
}

void SideMaker::take_times(BenchResult times, const verify::InputOptions& inputs, Side& side) const {
  const runtime::FunctionPlan signature = implementation_.params(times.function);
  const verify::InputMaker maker(signature, implementation_.options_for(times.function, {.inputs = inputs}).inputs);
  for (const auto& [name, value] : maker.options().sizes) {
    if (!is_float(value.dtype) && has_size(signature, name)) side.sizes[name] = value.to_integer();
  }
  for (const auto& [name, value] : times.chosen_sizes) side.sizes[name] = value;
  side.times = std::move(times);
}

}  // namespace tir2cl::driver::html
