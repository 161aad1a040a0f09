#include "driver/preparing.h"

#include <algorithm>

namespace tir2cl::driver {

Prepared with_schedule(ir::Function function, const codegen::Context& context,
                       std::vector<schedule::StageSchedule>* chosen) {
  codegen::Options rest = context.options;
  if (!schedule::needs_schedule(function, rest)) return {std::move(function), rest};
  rest.level = std::min(rest.level, 1);
  return {schedule::schedule_anew(function, context, chosen), rest};
}

Prepared with_winner(const std::string& winner, const ir::Function& function, const codegen::Options& options) {
  return {tune::tuned_function(winner, function), {.target = options.target, .tvm_memory = options.tvm_memory}};
}

const tune::Record* find_record(const tune::Records& records, const ir::Function& function,
                                const CompileOptions& options) {
  const codegen::Target& target = options.codegen.target;
  return records.find(function, {target.driver.empty() ? "" : target.name, target.driver, recorded_options(options)});
}

}  // namespace tir2cl::driver
