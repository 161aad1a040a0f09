#include "verify/equivalence/one_group.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "verify/equivalence/encoding.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

/// Keeps only the indices and branches that lead to a store to `output`, and has those store `number` to `owners`.
/// Clears `is_regular` if any of that reads memory.
Block mark_owners(const Block& body, const Memory& output, const Memory& owners, const Expr& number, bool& is_regular) {
  Block marked = rewrite(body, [&](const Stmt& stmt, Block& out) {
    const auto* store = stmt->as<Store>();
    const auto* let = stmt->as<Let>();
    if (store != nullptr && store->memory == output) {
      out.push_back(make_stmt(Store{owners, store->indices, broadcast(number, store->value->type.lanes)}));
    } else if (let != nullptr ? !let->value->type.is_float() : holds<Store>({stmt}) && store == nullptr) {
      out.push_back(stmt);
    }
  });
  visit_accesses(marked, [&](const Access& access) { is_regular &= access.is_write; });
  return marked;
}

}  // namespace

std::optional<OneGroup> one_group(const Function& function, size_t param, size_t element,
                                  const interpreter::Options& options) {
  const Kernel* last = function.body.empty() ? nullptr : function.body.back()->as<Kernel>();
  const Memory& output = std::get<Memory>(function.parameters[param]);
  const Block before(function.body.begin(), function.body.end() - (last != nullptr ? 1 : 0));
  if (last == nullptr || written_memories(before).contains(output) || narrowest_views(function).contains(output))
    return std::nullopt;

  MemoryNode node = *output;
  node.type = kInt32;
  const Memory owners = std::make_shared<const MemoryNode>(std::move(node));
  Expr number = int32(0);
  for (const Kernel::Axis& axis : last->axes) {
    if (!axis.tag.is_item) number = number * cast(kInt32, axis.extent) + cast(kInt32, ref(axis.var));
  }
  bool is_regular = !holds<Jump>(last->body);
  Kernel marker{.axes = last->axes, .body = mark_owners(last->body, output, owners, number + 1, is_regular)};
  if (!is_regular) return std::nullopt;
  Function marking{.parameters = {owners}, .sizes = function.sizes};
  std::ranges::copy_if(before, std::back_inserter(marking.body),
                       [](const Stmt& stmt) { return stmt->as<Let>() != nullptr; });
  marking.body.push_back(make_stmt(std::move(marker)));

  std::vector<int32_t> groups;
  try {
    groups.resize(interpreter::evaluate(element_count(output), options.sizes)->int_value);
    const interpreter::Argument argument{std::as_writable_bytes(std::span(groups))};
    interpreter::run(marking, {&argument, 1}, options);
  } catch (const ProgramError&) {
    return std::nullopt;  // A scalar argument or a float decides where the stores go.
  }
  OneGroup result{function};
  for (const int32_t group : groups) result.stores.push_back(group == groups[element]);
  if (groups[element] == 0 || std::ranges::count(result.stores, false) == 0) return std::nullopt;

  Kernel kernel = *last;
  Bindings positions;
  Expr rest = int32(groups[element] - 1);
  for (auto axis = kernel.axes.rbegin(); axis != kernel.axes.rend(); ++axis) {
    if (axis->tag.is_item) continue;
    positions[axis->var] = cast(axis->var->type, floor_mod(rest, cast(kInt32, axis->extent)));
    rest = floor_div(rest, cast(kInt32, axis->extent));
    axis->extent = constant(axis->var->type, 1);
  }
  kernel.body = substitute(kernel.body, positions);
  result.function.body.back() = make_stmt(std::move(kernel), function.body.back()->location);
  return result;
}

}  // namespace tir2cl::verify
