#pragma once

#include <cmath>
#include <deque>

#include "ir/build.h"
#include "runtime/tensor.h"
#include "tests/random/choices.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::random {

/// One run of the interpreter, on small integers, whose sums are exact in any order.
struct SmallRun {
  /// Every symbolic size gets the value `size`. Throws InputError for a tensor that is not small, and DeviceError if
  /// the run takes more than `seconds`, where that is not 0.
  SmallRun(const ir::Function& function, int64_t size, double seconds = 0) {
    constexpr int64_t kMaxElements = 1 << 16;
    ir::interpreter::Options options{.threads = 1, .timeout_seconds = seconds};
    for (const ir::Var& var : function.sizes) options.sizes[var] = ir::constant(var->type, size);
    Choices choices(1);
    std::vector<ir::interpreter::Argument> arguments;
    for (const ir::Parameter& parameter : function.parameters) {
      const auto* memory = std::get_if<ir::Memory>(&parameter);
      const ir::Type type = memory != nullptr ? (*memory)->type : std::get<ir::Var>(parameter)->type;
      const int64_t count =
          memory != nullptr ? ir::interpreter::evaluate(ir::element_count(*memory), options.sizes)->int_value : 1;
      if (count > kMaxElements) throw InputError("a tensor is too large for a small run");
      const runtime::DType dtype =
          runtime::parse_dtype(ir::to_string(type)).value();  // NOLINT(bugprone-unchecked-optional-access)
      runtime::Tensor& tensor = tensors.emplace_back(dtype, runtime::Shape{count});
      for (size_t i = 0; i < tensor.size(); ++i)
        tensor.set(i, runtime::Scalar::from_double(dtype, choices.between(type.is_float() ? -3 : 0, 3)));
      arguments.push_back({tensor.bytes});
    }
    outcome = ir::interpreter::run(function, arguments, options);
  }

  bool has_values_of(const SmallRun& other) const {
    for (size_t param = 0; param < tensors.size(); ++param) {
      const double tolerance = tensors[param].dtype == runtime::DType::Float16 ? 2e-2 : 1e-5;
      for (size_t i = 0; i < tensors[param].size(); ++i) {
        const double ours = tensors[param].get(i).to_double();
        const double theirs = other.tensors[param].get(i).to_double();
        if (ours != theirs && !(std::isnan(ours) && std::isnan(theirs)) &&
            !(std::abs(ours - theirs) < tolerance * std::abs(theirs)))
          return false;
      }
    }
    return true;
  }

  bool races_on_a_tensor() const {
    return std::ranges::any_of(outcome.findings, [](const ir::interpreter::Finding& finding) {
      return finding.kind == finding.Race && finding.memory->scope == ir::Scope::Global;
    });
  }

  /// Whether every finding is an access outside a memory, which has a meaning.
  bool only_strays() const {
    return std::ranges::all_of(
        outcome.findings, [](const ir::interpreter::Finding& finding) { return finding.kind <= finding.StoreOutside; });
  }

  std::deque<runtime::Tensor> tensors;
  ir::interpreter::Outcome outcome;
};

}  // namespace tir2cl::random
