#include "graph/agreement.h"

#include <cstring>
#include <random>

#include "graph/plain.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

/// Integers from 0 to 3. Floats stay zero.
std::vector<std::byte> small_values(ir::Type type, int64_t count, std::mt19937& random) {
  std::vector<std::byte> bytes(count * type.bytes());
  for (size_t i = 0; i < bytes.size() && !type.is_float(); i += type.bytes())
    bytes[i] = static_cast<std::byte>(random() % (type.is_bool() ? 2 : 4));
  return bytes;
}

}  // namespace

verify::ExactResult agreement(const Graph& graph, const ir::Function& function, const std::vector<int64_t>& sizes,
                              const ir::interpreter::Options& options) {
  verify::Call call;
  ir::Bindings bound;
  const auto bind_size = [&](const ir::Expr& part) {
    if (!part->var || bound.contains(part->var)) return;
    call.sizes[part->var->name] = sizes[bound.size() % sizes.size()];
    bound[part->var] = ir::constant(part->type, call.sizes[part->var->name]);
  };
  for (const ir::Var& size : function.sizes) bind_size(ir::ref(size));
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* tensor = std::get_if<ir::Memory>(&parameter)) ir::visit(ir::element_count(*tensor), bind_size);
  }

  const verify::ExactTest test(function, plain_function(graph));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is to test the same call.
  std::vector<std::vector<std::byte>> arguments(function.parameters.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* tensor = std::get_if<ir::Memory>(&function.parameters[i]);
    const auto* scalar = std::get_if<ir::Var>(&function.parameters[i]);
    if (tensor != nullptr && test.concrete().contains(i))
      arguments[i] = small_values((*tensor)->type,
                                  ir::interpreter::evaluate(ir::element_count(*tensor), bound)->int_value, random);
    if (scalar != nullptr) arguments[i] = small_values((*scalar)->type, 1, random);
    if (scalar != nullptr && bound.contains(*scalar))
      std::memcpy(arguments[i].data(), &bound[*scalar]->int_value, arguments[i].size());
  }
  call.arguments.assign(arguments.begin(), arguments.end());
  return test.run(call, options);
}

}  // namespace tir2cl::graph
