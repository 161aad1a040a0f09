// Plans, and all that is done with one before a device sees it.
#include "codegen/host/c_host.h"
#include "runtime/arguments.h"
#include "runtime/plan/packing.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz(std::string_view bytes) {
  using namespace runtime;
  Program program{{}, parse_plan(bytes)};
  require(to_json(parse_plan(to_json(program.plan))) == to_json(program.plan));
  for (const FunctionPlan& function : program.plan.functions) {
    for (const Launch* launch : launches_in(function)) program.kernels.push_back({launch->kernel, "source"});
    allow_refusal([&] {
      Bindings bindings;
      for (const std::string& size : symbolic_sizes(function)) bindings[size] = {DType::Int64, 5};
      for (const Variable& param : function.params) bindings[param.name] = {param.dtype, 1};
      memory_use(make_schedule(function, bindings));
    });
    allow_refusal([&] {
      const Shape shape{6, 5, 4, 3, 2};
      uint64_t value = 1;
      std::vector<std::optional<TensorView>> args;
      for (const Variable& param : function.params) {
        args.emplace_back(
            TensorView{param.dtype, std::span(shape).first(std::min(param.shape.size(), shape.size())), &value});
      }
      bind_arguments(function, args);
    });
  }
  codegen::generate_host(program, {.header_name = "out.h", .main = program.plan.functions.size() == 1});
  codegen::generate_host(program, {.header_name = "out.h", .loads_weights = true});
}
