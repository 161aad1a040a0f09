// Keeps an element of a global buffer in a register while a work-item accumulates into it, which is also called scalar
// replacement. Many of TVM's default schedules accumulate in their output, and a driver's compiler seldom changes that.
//
// Before:
//   B[t * 2] = T.float32(0.0)
//   ...
//   for k in range(8):
//       B[t * 2] = B[t * 2] + A[t * 8 + k] * ...
// After:
//   B_running[0] = T.float32(0.0)
//   ...
//   for k in range(8):
//       B_running[0] = B_running[0] + A[t * 8 + k] * ...
//   B[t * 2] = B_running[0]
//
// All of a block's accesses to the buffer must lie at constant distances from each other, so that the pass knows which
// of them alias.

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "codegen/finish/passes.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Elements that are all in progress at once need a register each.
constexpr int64_t kMaxLiveBytes = 256;

/// One element or vector of the buffer, and the statements of the block that access it.
struct Element {
  Expr index;
  size_t first = 0;
  size_t last = 0;
  size_t last_write = 0;
  /// Its first access is a store that always happens.
  bool starts_with_store = false;
  bool is_read = false;
  Memory held;
};

/// The accesses of one block to one buffer.
class Accesses {
 public:
  Accesses(const Block& block, const Memory& buffer) : buffer_(buffer) {
    for (size_t position = 0; position < block.size() && is_regular_; ++position) add(block[position], position);
  }

  /// Gives a register to each element that is stored and then read back. Says whether there are any.
  bool choose(size_t statements) {
    if (!is_regular_) return false;
    std::vector<int64_t> change(statements + 1);
    for (auto& [offset, element] : elements_) {
      if (!element.starts_with_store || !element.is_read) continue;
      element.held = make_memory(buffer_->name + "_running", type_, Scope::Local, type_.lanes);
      change[element.first] += type_.bytes();
      change[element.last + 1] -= type_.bytes();
    }
    std::partial_sum(change.begin(), change.end(), change.begin());
    const int64_t most = std::ranges::max(change);
    return most > 0 && most <= kMaxLiveBytes;
  }

  Block promote(const Block& block) const {
    const Expr whole = dense(int32(0), type_.lanes);
    const Block redirected = map_accesses(block, [&](Memory& memory, Exprs& indices, Type) {
      if (memory != buffer_) return;
      if (const Memory& held = elements_.at(*offset_of(indices[0])).held) {
        memory = held;
        indices = {whole};
      }
    });
    Block out;
    std::vector<Block> after(block.size());
    for (const auto& [offset, element] : elements_) {
      if (!element.held) continue;
      const Location location = block[element.last_write]->location;
      out.push_back(make_stmt(Alloc{element.held}, location));
      after[element.last_write].push_back(store(buffer_, element.index, read(element.held, whole), location));
    }
    for (size_t position = 0; position < block.size(); ++position) {
      out.push_back(redirected[position]);
      append(out, after[position]);
    }
    return out;
  }

 private:
  std::optional<Wide> offset_of(const Expr& index) const {
    const Expr base = dense_base(index);
    if (!base || base->type != index_type_ || base->reads_memory) return std::nullopt;
    const Linear distance = Facts().linear(base) - origin_;
    if (!distance.is_constant() || distance.constant % type_.lanes != 0) return std::nullopt;
    return distance.constant;
  }

  void add(const Stmt& stmt, size_t position) {
    const bool is_store = stmt->as<Store>() != nullptr;
    visit_accesses({stmt}, [&](const Access& access) {
      if (access.memory != buffer_ || !is_regular_) return;
      if (elements_.empty()) {
        // An index in a statement of the block itself uses no variable of an inner block, and then nor does any other.
        const Expr base = dense_base(access.indices[0]);
        is_regular_ = is_store && base && is_index_arithmetic(base);
        if (!is_regular_) return;
        type_ = access.type;
        index_type_ = base->type;
        origin_ = Facts().linear(base);
      }
      const auto offset = offset_of(access.indices[0]);
      is_regular_ = offset && access.type == type_ && type_.element() == buffer_->type;
      if (!is_regular_) return;
      const Element fresh{
          .index = access.indices[0], .first = position, .starts_with_store = is_store && access.is_write};
      Element& element = elements_.try_emplace(*offset, fresh).first->second;
      element.last = position;
      if (access.is_write) element.last_write = position;
      element.is_read |= !access.is_write;
    });
  }

  const Memory& buffer_;
  bool is_regular_ = true;
  Type type_;
  Type index_type_;
  Linear origin_;
  /// By their distance from `origin_`.
  std::map<Wide, Element> elements_;
};

/// Whether every statement of the block runs to its end, with no other work-item looking on.
bool is_plain(const Block& block) {
  return !holds<Barrier>(block) && !holds<AllReduce>(block) && !holds<Jump>(block) && !holds<While>(block);
}

Block promote(const Block& block, const Memory& buffer, const Context& context) {
  if (is_plain(block)) {
    if (Accesses accesses(block, buffer); accesses.choose(block.size())) {
      const auto uses_buffer = [&](const Stmt& stmt) { return std::ranges::count(footprint({stmt}).all, buffer) > 0; };
      context.explain((*std::ranges::find_if(block, uses_buffer))->location,
                      fmt::format("`{}` is accumulated in registers", buffer->name));
      return accesses.promote(block);
    }
  }
  Block out;
  for (const Stmt& stmt : block)
    out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return promote(body, buffer, context); }));
  return out;
}

}  // namespace

Function promote_accumulators(Function function, const Context& context) {
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    std::vector<Memory> read_back;
    visit(kernel.body, [&](const Stmt& stmt) {
      const auto* update = stmt->as<Store>();
      if (update == nullptr || update->memory->scope != Scope::Global) return;
      if (std::ranges::count(read_back, update->memory) == 0 &&
          contains(update->value, [&](const Expr& part) { return part->memory == update->memory; }))
        read_back.push_back(update->memory);
    });
    if (read_back.empty()) return kernel;
    visit_exprs(kernel.body, [&](const Expr& expr) {
      if (expr->op == Op::Atomic) std::erase(read_back, expr->memory);
    });
    for (const Memory& buffer : read_back) kernel.body = promote(kernel.body, buffer, context);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
