#include "tune/attention_inputs.h"

#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::tune {
namespace {

using namespace ir;

bool mentions(const Expr& expr, const std::string& name) {
  return contains(expr, [&](const Expr& part) { return part->var && part->var->name == name; });
}

bool is_refused(const Function& function, const Var& scalar, int64_t value) {
  return std::ranges::any_of(function.body, [&](const Stmt& stmt) {
    const auto* assertion = stmt->as<Assert>();
    return assertion != nullptr &&
           Simplifier().decide(substitute(assertion->condition, {{scalar, constant(scalar->type, value)}})) == false;
  });
}

/// For each integer tensor that is read inside an index: the tensor that it indexes, and whether it is a page table.
struct Use {
  Memory indexed;
  bool is_by_key = false;
};

void find_uses(const Expr& expr, const Memory& indexed, const Var& key, std::unordered_map<Memory, Use>& found) {
  if (expr->op == Op::Load && indexed) found.try_emplace(expr->memory, Use{indexed, uses(expr, key)});
  for (const Expr& arg : expr->args) find_uses(arg, expr->op == Op::Load ? expr->memory : indexed, key, found);
}

}  // namespace

runtime::Arguments make_arguments(const Function& function, const attention::Attention& attention,
                                  verify::InputOptions options, const Extents& extents) {
  const Exprs operands{attention.query, attention.value, attention.key_element};
  std::unordered_map<Memory, Use> used;
  for (const Expr& expr : {attention.value, attention.query, attention.visible})
    find_uses(expr, nullptr, attention.key.var, used);
  const auto is_table = [&](const Memory& memory) {
    return used.at(memory).is_by_key && used.at(memory).indexed->type.is_float();
  };

  verify::InputMaker inputs(verify::signature_of(function), std::move(options));
  for (const auto& [name, ignored] : verify::ChosenSizes(inputs.chosen_sizes())) {
    const auto is_in = [&, &name = name](const Memory& memory) {
      return !memory->shape.empty() && mentions(memory->shape[0], name);
    };
    int64_t value = extents.tokens;
    for (const auto& [memory, use] : used) {
      if (is_table(memory) && (is_in(memory) || is_in(use.indexed))) value = extents.pages;
    }
    const Exprs& shape = attention.output.tensor->shape;
    const bool is_dense = shape.size() > 1 && !as_int(shape[1]);
    if (is_dense && is_in(attention.output.tensor)) value = extents.sequences;
    if (!is_dense && !attention.batch.empty() && mentions(attention.batch[0].extent, name)) {
      // The size may count the offsets, of which there is one more.
      const Linear count = Facts().linear(attention.batch[0].extent);
      if (count.terms.size() == 1 && count.terms[0].atom->var)
        value = extents.sequences - static_cast<int64_t>(count.constant);
    }
    inputs.set_size(name, value);
  }

  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const auto* memory = std::get_if<Memory>(&function.parameters[i]);
    const auto is_mode = [&](const Expr& operand) { return uses(operand, std::get<Var>(function.parameters[i])); };
    int64_t value = memory == nullptr && std::ranges::any_of(operands, is_mode) ? extents.mode : 1;
    if (memory == nullptr && is_refused(function, std::get<Var>(function.parameters[i]), value)) value = 1 - value;
    inputs.set_integers(i, {value, value});
    if (memory == nullptr || !used.contains(*memory) || (*memory)->shape.size() != 1) continue;
    const auto indexed = verify::find_param(function, used.at(*memory).indexed);
    if (!indexed || inputs.shape(*indexed).empty() || inputs.shape(*indexed)[0] == 0) continue;
    const int64_t length = inputs.shape(*indexed)[0];
    inputs.set_integers(i, is_table(*memory) ? verify::IntegerInputs{0, length - 1, verify::IntegerInputs::Distinct}
                                             : verify::IntegerInputs{0, length, verify::IntegerInputs::Ascending});
  }
  return inputs.make(verify::FloatInputs::Signed);
}

bool holds_for(const Expr& condition, const runtime::Bindings& bindings) {
  const Expr bound = rewrite(condition, [&](const Expr& part) {
    const auto found = part->var && part->type.is_integer() ? bindings.find(part->var->name) : bindings.end();
    return found != bindings.end() ? constant(part->type, found->second.to_integer()) : part;
  });
  return Simplifier().decide(bound).value_or(false);
}

}  // namespace tir2cl::tune
