// Plans of both formats, and all that is done with one before a device sees it. A plan that is accepted must read back
// the same once it is saved, and temporaries that are live together must not overlap in the arena.
#include "codegen/host/c_host.h"
#include "runtime/arguments.h"
#include "runtime/plan/packing.h"
#include "tests/fuzz/fuzzing.h"

namespace tir2cl::runtime {
namespace {

void check_packing(const Schedule& schedule, const Packing& packing) {
  // The first and the last launch that takes each variable.
  std::map<size_t, std::pair<size_t, size_t>> lives;
  for (size_t time = 0; time < schedule.launches.size(); ++time) {
    for (const auto& arg : schedule.launches[time].args) {
      if (const size_t* position = std::get_if<size_t>(&arg))
        lives.try_emplace(*position, time, time).first->second.second = time;
    }
  }
  for (const auto& [one, place] : packing.places) {
    const size_t end = place.offset + place.bytes;
    fuzz::require(end <= packing.bytes, "a temporary lies outside the arena");
    for (const auto& [other, others] : packing.places) {
      if (one == other || !lives.contains(one) || !lives.contains(other)) continue;
      const bool meet = lives[one].first <= lives[other].second && lives[other].first <= lives[one].second;
      fuzz::require(!meet || others.offset < place.offset || others.offset >= end, "two live temporaries overlap");
    }
  }
}

}  // namespace
}  // namespace tir2cl::runtime

void tir2cl::fuzz::plan(std::string_view bytes) {
  using namespace runtime;
  Program program{{}, parse_plan(bytes)};
  const std::string saved = to_json(program.plan);
  require(to_json(must_accept([&] { return parse_plan(saved); })) == saved, "the plan reads back differently");
  for (const FunctionPlan& function : program.plan.functions) {
    for (const Launch* launch : launches_in(function)) program.kernels.push_back({launch->kernel, "source"});
    accepts([&] {
      Bindings bindings;
      for (const std::string& size : symbolic_sizes(function)) bindings[size] = {DType::Int64, 5};
      for (const Variable& param : function.params) bindings[param.name] = {param.dtype, 1};
      const Schedule schedule = make_schedule(function, bindings);
      const DeviceInfo phone{.max_allocation_bytes = 1 << 30, .image_row_alignment = 64};
      memory_use(schedule, phone);
      if (const auto packing = pack_temporaries(schedule, phone)) check_packing(schedule, *packing);
    });
    accepts([&] {
      const Shape shape{6, 5, 4, 3, 2};
      uint64_t value = 1;
      std::vector<std::optional<TensorView>> args;
      args.reserve(function.params.size());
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
