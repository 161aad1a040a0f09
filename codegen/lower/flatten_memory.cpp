// Gives every access to a buffer one row-major index. The pass also moves each local, shared and constant memory into
// the kernels that use it, with one axis of a constant size.
//
// Before:
//   tile = T.alloc_buffer((4, 16), "float32", scope="shared")
//   with T.launch_thread("threadIdx.x", 16) as t:
//       tile[2, t] = A[1, t]
// After:
//   with T.launch_thread("threadIdx.x", 16) as t:
//       tile = T.alloc_buffer((64,), "float32", scope="shared")
//       tile[32 + t] = A_flat[16 + t]

#include <fmt/core.h>

#include <set>

#include "codegen/finish/passes.h"
#include "codegen/finish/row_major.h"
#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Far more than any device gives a work-item or a group, and little enough that a driver's compiler survives it.
constexpr int64_t kMaxKernelMemoryBytes = 4 << 20;

void flatten_index(Memory& memory, Exprs& indices, Type /*type*/) {
  if (memory->scope != Scope::Texture) indices = {flat_index(memory, indices)};
}

bool belongs_in_kernel(const Memory& memory) {
  return memory->scope != Scope::Global && memory->scope != Scope::Texture;
}

class Allocator : public StatementMutator {
 public:
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const auto* alloc = stmt->as<Alloc>();
    if (kernel == nullptr && alloc != nullptr && belongs_in_kernel(alloc->memory)) return;
    if (kernel != nullptr && alloc != nullptr) fix_size(alloc->memory);
    if (stmt->as<Kernel>() == nullptr) return Mutator::mutate(stmt, out);

    sized_.clear();
    Mutator::mutate(stmt, out);
    Kernel result = *out.back()->as<Kernel>();
    Block body;
    for (const Memory& memory : footprint(result.body).all) {
      if (!belongs_in_kernel(memory) || sized_.contains(memory)) continue;
      fix_size(memory);
      body.push_back(make_stmt(Alloc{memory}, memory->location));
    }
    append(body, result.body);
    std::erase_if(sized_, [](const auto& entry) { return entry.first == entry.second; });
    result.body = replace_memories(body, sized_);
    out.back() = make_stmt(std::move(result), stmt->location);
  }

  void fix_size(const Memory& memory) {
    if (memory->scope == Scope::Texture) {
      throw ProgramError(memory->location, fmt::format("texture `{}` is allocated inside a kernel", memory->name),
                         "allocate it before the first `T.launch_thread`");
    }
    const Interval count = facts.range(facts.simplify(element_count(memory)));
    if (count.high * memory->type.bytes() > kMaxKernelMemoryBytes) {
      throw ProgramError(
          memory->location,
          count.is_point()
              ? fmt::format("`{}` takes {} bytes inside a kernel; the limit is {}", memory->name,
                            static_cast<double>(count.high * memory->type.bytes()), kMaxKernelMemoryBytes)
              : fmt::format("`{}` is allocated for a kernel, so its size needs a fixed bound", memory->name),
          "give it a small constant size, or make it a global buffer outside the kernel");
    }
    MemoryNode node = *memory;
    node.shape = {int32(static_cast<int64_t>(std::max<Wide>(count.high, 1)))};
    if (node.scope == Scope::Global) node.scope = Scope::Local;
    const bool is_same = node.scope == memory->scope && equal(node.shape, memory->shape);
    sized_[memory] = memory;
    if (!is_same) sized_[memory] = std::make_shared<const MemoryNode>(std::move(node));
  }

  std::unordered_map<Memory, Memory> sized_;
};

/// The scopes of the kernels' memories that will get more elements than they state, as their size is symbolic or zero.
std::set<Scope> scopes_that_grow(const Block& body) {
  std::set<Scope> scopes;
  const auto note = [&](const Stmt& stmt, bool is_in_kernel) {
    const auto* alloc = stmt->as<Alloc>();
    if (alloc != nullptr && (is_in_kernel || belongs_in_kernel(alloc->memory)) &&
        as_int(element_count(alloc->memory)).value_or(0) == 0)
      scopes.insert(alloc->memory->scope);
  };
  visit(body, [&](const Stmt& stmt) {
    note(stmt, false);
    if (const auto* kernel = stmt->as<Kernel>()) visit(kernel->body, [&](const Stmt& inner) { note(inner, true); });
  });
  return scopes;
}

}  // namespace

Function flatten_memory(Function function, const Context& context) {
  if (holds(function.body, Contents::ManyIndices)) function.body = map_accesses(function.body, flatten_index);
  // Later guards would know only the fixed size, and not the stated one.
  for (const Scope scope : scopes_that_grow(function.body))
    function = guard_bounds(std::move(function), context, scope);
  return Allocator().mutate(std::move(function));
}

}  // namespace tir2cl::codegen
