// Raising and the passes, against the interpreter. If a small function has a defined result, its raised graph and its
// finished kernels must give that result too.
#include "codegen/pipeline.h"
#include "graph/plain.h"
#include "graph/raise/raise.h"
#include "graph/verify.h"
#include "tests/fuzz/first_function.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/random/small_run.h"

namespace tir2cl::fuzz {
namespace {

/// Whether a function may be undefined in a way that the sanitiser does not see. It has an all-reduce other than a
/// plain sum, whose step need not be associative.
bool may_be_undefined(const ir::Function& function) {
  bool found = false;
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    const auto* reduce = stmt->as<ir::AllReduce>();
    for (size_t i = 0; reduce != nullptr && i < reduce->values.size(); ++i) {
      const ir::Expr sum = ir::make(ir::Op::Add, {ref(reduce->left[i]), ref(reduce->right[i])});
      found |= !equal(reduce->combined[i], sum) || !is_constant(reduce->identities[i], 0);
    }
  });
  return found;
}

}  // namespace
}  // namespace tir2cl::fuzz

void tir2cl::fuzz::meaning(std::string_view bytes) try {
  const ir::Function function = first_function(bytes);
  const graph::Graph graph = graph::raise(function);
  must_accept([&] { graph::verify(graph); });

  const auto size = static_cast<int64_t>(bytes.size() % 7);
  constexpr double kSeconds = 0.25;
  const random::SmallRun expected(function, size, kSeconds);
  if ((expected.outcome.failed() && !expected.only_strays()) || may_be_undefined(function))
    throw InputError("the function has no defined result");
  const auto agrees = [&](const ir::Function& other) {
    return random::SmallRun(other, size, kSeconds).has_values_of(expected);
  };
  require(agrees(graph::plain_function(graph)), "the raised graph gives other values");

  const codegen::Options options{.target = {.fp64 = true}, .level = static_cast<int>(bytes.size() % 3)};
  ir::Diagnostics diagnostics;
  require(agrees(codegen::advance_to("final", function, {options, diagnostics})), "the kernels give other values");
} catch (const DeviceError&) {
  throw InputError("the function runs for too long");
}
